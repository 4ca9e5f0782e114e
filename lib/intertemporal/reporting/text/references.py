"""The references that a methods paragraph can cite, keyed by in-text citation."""

REFERENCES = {
    "Ebert and Prelec (2007)": (
        "Ebert, J. E. J., & Prelec, D. (2007). The fragility of time: Time-insensitivity and "
        "valuation of the near and far future. Management Science, 53(9), 1423–1438."
    ),
    "Ericson, White, Laibson and Cohen (2015)": (
        "Ericson, K. M. M., White, J. M., Laibson, D., & Cohen, J. D. (2015). Money earlier or "
        "later? Simple heuristics explain intertemporal choices better than delay discounting "
        "does. Psychological Science, 26(6), 826–833."
    ),
    "Foreman-Mackey et al., 2013": (
        "Foreman-Mackey, D., Hogg, D. W., Lang, D., & Goodman, J. (2013). emcee: The MCMC hammer. "
        "Publications of the Astronomical Society of the Pacific, 125(925), 306–312."
    ),
    "Johnson and Bickel (2008)": (
        "Johnson, M. W., & Bickel, W. K. (2008). An algorithm for identifying nonsystematic "
        "delay-discounting data. Experimental and Clinical Psychopharmacology, 16(3), 264–274."
    ),
    "Laibson (1997)": (
        "Laibson, D. (1997). Golden eggs and hyperbolic discounting. The Quarterly Journal of "
        "Economics, 112(2), 443–478."
    ),
    "Lewandowski et al., 2009": (
        "Lewandowski, D., Kurowicka, D., & Joe, H. (2009). Generating random correlation matrices "
        "based on vines and extended onion method. Journal of Multivariate Analysis, 100(9), "
        "1989–2001."
    ),
    "Mazur (1987)": (
        "Mazur, J. E. (1987). An adjusting procedure for studying delayed reinforcement. "
        "In M. L. Commons, J. E. Mazur, J. A. Nevin, & H. Rachlin (Eds.), Quantitative Analyses of "
        "Behavior (Vol. 5, pp. 55–73). Erlbaum."
    ),
    "McClure, Ericson, Laibson, Loewenstein and Cohen (2007)": (
        "McClure, S. M., Ericson, K. M., Laibson, D. I., Loewenstein, G., & Cohen, J. D. (2007). "
        "Time discounting for primary rewards. The Journal of Neuroscience, 27, 5796–5804."
    ),
    "Myerson and Green (1995)": (
        "Myerson, J., & Green, L. (1995). Discounting of delayed rewards: Models of individual "
        "choice. Journal of the Experimental Analysis of Behavior, 64, 263–276."
    ),
    "Phelps and Pollak (1968)": (
        "Phelps, E. S., & Pollak, R. A. (1968). On second-best national saving and "
        "game-equilibrium growth. The Review of Economic Studies, 35(2), 185–199."
    ),
    "Rachlin (2006)": (
        "Rachlin, H. (2006). Notes on discounting. Journal of the Experimental Analysis of "
        "Behavior, 85, 425–435."
    ),
    "Read, Frederick and Scholten (2013)": (
        "Read, D., Frederick, S., & Scholten, M. (2013). DRIFT: An analysis of outcome framing in "
        "intertemporal choice. Journal of Experimental Psychology: Learning, Memory, and "
        "Cognition, 39(2), 573–588."
    ),
    "Samuelson (1937)": (
        "Samuelson, P. A. (1937). A note on measurement of utility. The Review of Economic "
        "Studies, 4(2), 155–161."
    ),
    "Scholten and Read (2010)": (
        "Scholten, M., & Read, D. (2010). The psychology of intertemporal tradeoffs. "
        "Psychological Review, 117(3), 925–944."
    ),
    "Takahashi, Oono and Radford (2008)": (
        "Takahashi, T., Oono, H., & Radford, M. H. B. (2008). Psychophysics of time perception "
        "and intertemporal choice models. Physica A: Statistical Mechanics and Its Applications, "
        "387, 2066–2074."
    ),
    "Vehtari et al., 2021": (
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
        "Rank-normalization, folding, and localization: An improved R-hat for assessing "
        "convergence of MCMC. Bayesian Analysis, 16(2), 667–718."
    ),
    "Vieider (2023)": (
        "Vieider, F. M. (2023). Cognitive foundations of delay-discounting. Working paper, Ghent "
        "University, version of 15 December."
    ),
    "Vincent (2016)": (
        "Vincent, B. T. (2016). Hierarchical Bayesian estimation and hypothesis testing for delay "
        "discounting tasks. Behavior Research Methods, 48, 1608–1620."
    ),
    "Vincent and Stewart (2020)": (
        "Vincent, B. T., & Stewart, N. (2020). The case of muddled units in temporal discounting. "
        "Cognition, 198, 104203."
    ),
}


def find_cited_references(text: str) -> list[str]:
    """Return the full reference of each work that `text` cites, in alphabetical order."""
    return [reference for citation, reference in REFERENCES.items() if citation in text]
