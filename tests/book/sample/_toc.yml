format: jb-book
root: book/03-features
chapters:
  - file: book/04-navigation
  - file: book/17-study
  - file: book/bibliography
