"""The month: one page of figures from the reports, early warning and the model."""
