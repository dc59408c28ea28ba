"""What English says about a broken word, for documents too short to say it themselves."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Second halves that are no word of their own.
ENDING = re.compile(
    r"(?:[bcdfgkptz]l(?:e[sd]?|ing|y)|[b-df-hj-np-tv-z]?(?:ings?|ers?|ors?|ed|ly|ous(?:ly)?|ally|ity|ities|ize[sd]?)"
    r"|(?:[aeiu]?[b-df-hj-np-tv-z]{0,2}[aiu]|[cnp])?(?:tion(?:s|al|ally|ed)?|sions?|tures?|tives?|tively|tors?)"
    r"|[aeiu]?(?:ments?|ness|(?:ti)?cal(?:ly)?|tics?|[ct]ial(?:ly)?|[ct]ient|ties|ty|cy|ry|ries|gy|ful(?:ly)?|less)"
    r"|[cdlmnrstv]?(?:ences?|ances?|ently|ents?|ants?|ated|ates?|ately|ables?|ible|ical|ics?|als?|ive|ary|ory|ies)"
    r"|ward|wards|ware|fore|ever|self|selves|tween|cause|ceed|ceive[sd]?|cess(?:es)?|tains?|tained|sure|tem|tems)"
)
# Words that look like an ending.
NO_ENDING = _words(
    "action actions bed date dated dates fed king late led mate mated nation rate rated rates red rent ring rings "
    "sing station stations table tables cable cables wing wings active native lively fly dive live five city try"
)
# First halves that are no word of their own, and take no hyphen.
SYLLABLES = _words("ab ac af al ap ar com con cor dif dis ef em en es im mis ob oc sug sup sur un")
# First halves that seldom take one.
PREFIXES = _words(
    "ad an any as at be can de every ex for how in inter intro no over per pro re some sub there to trans under "
    "where with"
)
# Words that compounds often begin or end with.
FIRST_WORDS = _words(
    "all best better big black blue built closed cold command cross deep double dual easy far fast fine first five "
    "floating four free fresh full good half hand hard heavy high higher hot ill large last left long low lower "
    "medium middle multi near new next non off old one open part quasi read ready real red right second self semi "
    "short single six slow small so soft stainless ten third three time top two user water well white wide world"
)
LAST_WORDS = _words(
    "aware baked based bit blown bound built by centered centred class click compatible cooked core cut day defined "
    "dependent dimensional down driven edge effective efficient end facing filled fashioned free fried friendly "
    "generated grade grained hand handed held hour inch independent known language level like line lived looking loop "
    "made making minute mounted off old only oriented owned party phase point powered proof purpose quality range "
    "readable ready related resistant resolution rich risk run safe scale screen sensitive shaped side sided size "
    "sized source specific speed stage standing state step style term time to type up use way wide word world year"
)
