title: Why We Discount the Future
author: The intertemporal authors
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", _build, benchmarks, binder, docs, lib, tests]

# book/_ext/bookbuild executes and caches the pages; see docs/building.md.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

repository:
  # The book's address on GitHub. Left empty, it is taken from the git remote "origin".
  # With neither, the pages have no Binder button.
  url: ""
  branch: main

launch_buttons:
  binderhub_url: https://mybinder.org
  notebook_interface: jupyterlab

html:
  use_multitoc_numbering: false

latex:
  use_jupyterbook_latex: false

bibtex_bibfiles: [book/references.bib]

sphinx:
  recursive_update: true  # Otherwise html_theme_options below would erase the Binder button.
  local_extensions:
    bookbuild: book/_ext
  config:
    # Jupyter Book's list without sphinx_thebe, whose script fails on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx_exercise
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.mathjax
      - sphinx-mathjax-offline
      - bookbuild
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    default_role: code
    html_context: {default_mode: auto}  # Left unset, the theme logs an error on every page.
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_show_copyright: false
    html_static_path: [book/_static]
    html_theme_options:
      navbar_persistent: []  # Otherwise the phone menu is dead and the search box doubled.
    myst_heading_anchors: 3
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_merge_streams: true
    nb_render_markdown_format: myst
    show_warning_types: true
