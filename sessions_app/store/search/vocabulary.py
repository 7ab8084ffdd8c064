"""What the tokeniser knows about particular languages."""

# Indexed, so that a phrase can hold them, but left out of a query that has other words.
_FUNCTION_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by
    can could d did didn do does doesn doing don during each for from had has have having he her
    here hers him his how i if in into is isn it its just ll m many may me might more most much my
    no nor not of off on once only or other our ours out over re s shall she should so some such t
    than that the their theirs them then there these they this those through to too up us ve very
    was wasn we were what when where which while who whom whose why will with would you your yours
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
FUNCTION_CHARACTERS = frozenset(
    "的了是在我你您他她它们和与也就都吗呢吧啊么什这那哪有个些过曾经很还把被给"
)

# Words that keep a conversation going and say nothing of its subject.
SMALL_TALK = """
    hi hello hey bye goodbye morning afternoon evening night thanks thank cheers please sorry ok
    okay yes yeah yep sure nope good great nice cool fine perfect awesome amazing excellent wow oh
    ah hmm haha lol right well really sounds looks makes sense got see continue go ahead proceed
    keep carry next try now today later let done work works lot welcome worries appreciate helpful
    tell think mean guess say talk chat soon still never mind interesting lovely love like glad
    funny happy true exactly indeed absolutely maybe actually wait moment one thing way bit little
    shorter longer simpler better best anything everything nothing something else day time help
    你好 您好 谢谢 多谢 感谢 好的 好吧 可以 继续 再见 明白 知道 不错 哈哈 早上 上好 晚上 晚安 太好
"""
# The same, unless a message asks something: "What did I do at the weekend?"
PLEASANTRIES = """
    hope wish enjoy take care back again away tomorrow tonight yesterday weekend week minute second
    long late delay apologies oops whoops bad wrong mistake fault problem worry fair enough agree
    understand know get hear feel seem quite pretty totally definitely probably anyway alright
    wonderful fantastic brilliant kind welcome luck ready start stop hold leave
"""

MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)

# A stemmer only strips endings, and "when did we buy it" must find "we bought it".
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought,
    find found, fly flew flown, foot feet, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, lend lent,
    lose lost, make made, man men, mean meant, meet met, mouse mice, pay paid, person people,
    ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shoot shot, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent,
    stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell told,
    think thought, throw threw thrown, tooth teeth, understand understood, wake woke,
    wear wore worn, win won, woman women, write wrote written
"""
BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
