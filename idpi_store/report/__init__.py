"""The HTML explorer: one file that holds the findings and the page that browses them."""
