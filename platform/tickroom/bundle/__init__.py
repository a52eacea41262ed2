"""From a game's folder to a build (`builder`), and from a build to rules that can run (`game`)."""
