"""Reading votes from files, and writing decisions to them."""
