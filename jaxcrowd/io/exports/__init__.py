"""Result files of labelling tools, one module a tool."""
