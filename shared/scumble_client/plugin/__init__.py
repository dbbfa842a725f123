"""The editor-independent part of the plugins: everything except pixel access and widgets."""
