"""The application: pages over the library, and the records that they keep."""
