"""Statistics, figures and the page. It only reads run folders."""
