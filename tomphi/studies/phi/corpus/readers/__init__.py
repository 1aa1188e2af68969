"""The layouts in which responses come: long and wide tables, exports, and Strachan's workbook."""
