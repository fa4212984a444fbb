"""Names of earlier releases that nothing here uses any more, by the release that brought them."""
