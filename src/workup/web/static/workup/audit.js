// A day chosen in the audit log runs from midnight to midnight on the reader's clock, as its times are shown.

document.getElementById("choice").addEventListener("formdata", ({ formData }) => {
  for (const [name, daysLater] of [["since", 0], ["until", 1]]) {
    const midnight = new Date(`${formData.get(name)}T00:00`);
    midnight.setDate(midnight.getDate() + daysLater);
    formData.set(`${name}_offset`, isNaN(midnight) ? "" : -midnight.getTimezoneOffset());
  }
});
