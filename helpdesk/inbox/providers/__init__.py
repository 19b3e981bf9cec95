"""The inbox's side of its channels. `helpdesk.channels` knows the wire; this knows the rows."""
