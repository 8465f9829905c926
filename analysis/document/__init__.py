"""The toolkit for pages, figures and output folders. It knows no result."""
