"""The tool, for one's own studies. It imports the kit, and the kit never imports it."""
