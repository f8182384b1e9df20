"""The tables and figures of docs/findings.md. Each study's module has `lines(scratch, figures)`."""
