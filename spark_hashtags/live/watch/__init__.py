"""Keep a warehouse current, tick by tick: a feed gives new files, `ingest` reads them, and the alerts go on."""
