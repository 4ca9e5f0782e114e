"""The words by which headers, labels and directory names are classified. All are lower case."""

import re


def split_terms(text: str) -> set[str]:
    """Return the set of terms in a text that separates them by spaces."""
    return set(text.split())


TRUE = split_terms("1 1.0 true t yes y")
FALSE = split_terms("0 0.0 false f no n none -")
NEGATION = split_terms("no non not post after")
FLAG_FILLER = split_terms("is was trial trials block flag domain phase condition round frame")
TRIAL_TYPE = split_terms("task type domain")
TRIAL_PHASE = split_terms("phase block stage part type trial task section procedure running")

PROBABILITY_HEADER = re.compile(
    r"\b(ss|ll|win|reward)?prob(s|a|b|ss|ll|abilit\w*|abilidad\w*)?\d*\b|probabilit|\bchances?\b"
    r"|wahrscheinlich"
    r"|^((reward|win|ll|ss|later|sooner) )?(likelihood|certainty)( (ll|ss|later|sooner|reward))?$"
)
PROBABILITY_SYMBOL = re.compile(
    r"p(a|b|1|2|ss|ll|s|l|win|reward|pay|payment|sooner|later|left|right|delayed|immediate)?"
    r"|(ss|ll|sooner|later|win|reward)p"
)
RISK = split_terms("risk risky probabilistic probability prob gamble lottery uncertain")
MODEL_OUTPUT = split_terms(
    "pred predicted prediction model fit fitted posterior prior log choice choose chose chosen "
    "choosing response softmax estimate estimated rating score"
)
TIMING = split_terms("rt onset offset started stopped iti isi ms jitter fixation elapsed")
MEASUREMENT = TIMING | split_terms(
    "time duration dur confidence conf rating accuracy acc progress diff difference rate interest "
    "ratio increase step weight opacity volume zoom size magnitude amount slider percent pct"
)

LOSS = split_terms("loss losses lose losing verlust perte pérdida")
LOSS_LABELS = split_terms("cost costs debt penalty pay paying owe")
SIGN_PAIRS = ({"g", "l"}, {"+", "-"})
GAIN = split_terms("gain gains reward rewards")
LOSS_QUALIFIER = split_terms(
    "money monetary small medium large delay delayed discounting task domain frame condition dd"
)
SIGN = split_terms("sign domain")
NEGATIVE = split_terms("-1 -1.0 - − neg negative minus l")
FEEDBACK = split_terms(
    "prev previous last feedback result aversion comment comments mood feeling cue word"
)

DELAY = split_terms("del delay t d days weeks months years wait")
SOONER = split_terms("ss sooner soon imm immediate early earlier short front 1")
LATER = split_terms("ll later late delayed long 2")
SOONER_DELAY_KEYS = {name for a in DELAY | {"time"} for b in SOONER for name in (a + b, b + a)} - {
    "time1",
    "1time",
} | {"t0", "d0", "delay0", "startday", "startweek", "startmonth"}
FRONT_END_HEADER = re.compile(
    r"\bfront ?end|^fed( days| weeks| months)?$|\bdelayed start|\bdelay (to )?start"
    r"|\b(start|starting|base|common|added|upfront) ?delay|^start(s in| in)? (days|weeks|months)$"
)

UNIT = split_terms("unit units timeunit timeunits delayunit delayunits")
DEMOGRAPHIC = split_terms("age income salary wage education")
CONTACT = split_terms(
    "email mail ip ipaddress address phone telephone mobile postcode zip birth dob"
)
OTHER_UNIT = TIMING | DEMOGRAPHIC | split_terms("response reaction frequency freq often pay")

PRACTICE = split_terms("practice practise prac pract warmup tutorial übung")
PRACTICE_PHASE = split_terms("training train demo example")
PRACTICE_FLAG = PRACTICE | PRACTICE_PHASE

PATH_COLUMNS = ("file", "directory")
"""Columns that the reader derives from a file's path."""

PARTICIPANT = split_terms(
    "participant participants subject subj sub sbj person respondent worker prolific mturk pid "
    "ppt pp ppn patient user child student volunteer player animal rat mouse pigeon monkey "
    "individual vp vpn proband teilnehmer sujeto participante sujet initials email who"
)
IDENTIFIER = split_terms("id ids identifier ref reference code name number num no nr key uid")
NOT_PARTICIPANT = MEASUREMENT | split_terms(
    "block blocks blk run runs session sess ses sitting visit wave day week date timepoint phase "
    "stage part round trial trials rep reps repeat repetition replicate loop this condition cond "
    "task type domain frame framing context cue tag event treatment drug dose state load stress "
    "commodity reward good sign delay horizon value sv k order list set series staircase pair item "
    "question stim stimulus image picture file screen page node side position color colour "
    "response resp choice chosen button keys correct catch score points total count bonus level "
    "version paradigm mag half period epoch scan manipulation mode format label text category unit "
    "probability currency practice indifference indiff"
)
CONDITION_LABEL = split_terms(
    "small medium large low high short long left right money food gain loss control neutral"
)
SAMPLE = split_terms(
    "site cohort group lab centre center clinic school country sample sex gender diagnosis"
)
SAMPLE_LABEL = SAMPLE | split_terms(
    "patient patients controls hc healthy clinical study exp experiment batch smokers nonsmokers "
    "men women male female males females adults children young old older younger"
)
OCCASION = split_terms(
    "ses sess session sessions sitting day week month year time timepoint t wave visit run block "
    "part phase pre post pretest posttest test retest baseline followup follow before after "
    "gain gains loss losses task practice main "
    "monday tuesday wednesday thursday friday saturday sunday"
)
COPY_NAME = re.compile(r"\b(copy|copie|copia|kopie|backup|bak|duplicate|conflicted)\b")
CLOCK = split_terms("rt latency reaction timestamp elapsed started")
ANSWER_DERIVED = MODEL_OUTPUT | split_terms(
    "correct corr acc accuracy error consistent inconsistent match best optimal rational agree"
)
PLATFORM_ID = split_terms("subject subj prolific worker respondent person")
RESPONSE_LOG = split_terms("key keys button resp response rt latency reaction status timeout")
