"""A leaderboard as files. They are made from its view, so they hold only what their viewer may see."""
