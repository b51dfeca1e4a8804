"""The two papers' methods, as written. A reader of one needs only its folder."""
