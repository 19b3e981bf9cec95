"""Files in and out: reading tables, importing messages and exporting them."""
