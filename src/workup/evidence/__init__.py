"""How well a modelling procedure does on patients it has not seen."""
