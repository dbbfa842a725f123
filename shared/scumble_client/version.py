"""The version of the server, the client and the plugins, which must all match."""

VERSION = "0.7.0"
