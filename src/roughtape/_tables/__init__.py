"""Reading the tables that users save: CSV, workbooks, and their numbers and dates."""
