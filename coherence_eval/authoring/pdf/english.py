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
# First halves that take no hyphen.
SOLID_STARTS = _words(
    "ab ac af al any ap ar com con cor dif dis ef em en es every im intro mis ob oc some sug sup sur there trans un "
    "where with"
)
# First halves that seldom take one.
PREFIXES = _words("ad an as at be can de ex for how in inter no over per pro re sub to under")
# Words that compounds often begin or end with.
FIRST_WORDS = _words(
    "age air all anti back bad battery best better big black blue body bottom brand bright broad brown built cast "
    "check child city clean clear client close closed cold color colour command context cost cross custom cutting "
    "dark data day decision deep double dry dual dust early easy eight empty energy error event ever extra eye face "
    "family far fast fat field fifty file fine fire first five fixed flat floating follow food forty four free fresh "
    "front full fully gold golden good gray green grey ground half hand hard head health heat heavy high higher home "
    "hot human ice ill ink iron labor labour large last late law lead left life like little long low lower machine "
    "make man market mass medium memory mid middle money multi multiple narrow natural near new next nine non off oil "
    "old one open oven paper part peer plain plug pop power problem pseudo quasi quick rain read ready real red right "
    "rock room rough round rule run same school sea second self semi seven sharp short side silver single site six "
    "sixty sky slow small snow so soft solid space speed spring stainless star start state steel step stir stone stop "
    "straight sugar sun sweet tea ten text thick thin third thirty three tight time top touch trade tree twenty two "
    "upper user value warm water weather web well wet white whole wide wood work world wrong year yellow"
)
LAST_WORDS = _words(
    "access aided assisted aware backed baked based bearing bit blind blown boiled border born bound boxed brain "
    "built by called case centered centred centric changing checked class click coated coded color colored colour "
    "coloured compatible conscious consuming contained controlled cooked core cost covered critical cut date day "
    "defined degree dependent depth dimensional door down dried driven due edge effective efficient end eyed faced "
    "facing factor fashioned fat fed filled fitting flavored flavoured floor flow focused foot free frequency fried "
    "friendly generated generation going grade grained growing grown guided haired hand handed headed hearted heavy "
    "held hour house inch income independent intensive iron kept known language lasting layer led length level life "
    "like line lined lived load lock looking loop made maker making man managed market mile minded minute mode month "
    "mounted moving name number off old only operated oriented owned page party pass performance person phase piece "
    "place player point powered pressure priced processing profile prone proof purpose quality range rate read "
    "readable ready related resistant resolution reviewed rich rising risk roasted room round run running safe saving "
    "scale school screen second sector seeking sensitive service serving shaped shared shelf side sided site size "
    "sized skinned soluble solving source sourced space speaking specific speed spread stage standing state step "
    "story style sweet tailed tech term tested threaded tier tight time tip to toed trained treated tuned type up use "
    "user value valued view volume walled water way week weight wheel white wide word world written year"
)
