//! Issues, comments, statuses and the bot.
