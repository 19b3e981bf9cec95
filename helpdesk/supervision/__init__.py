"""The supervisor's pages: the team now, the feed of replies, and complaints."""
