"""Make up readable hashtags, handles and text. None of it names a real person or event."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.synthetic.world import Floats, Ints, World

# Each community has a theme, with eight subjects.
THEMES = {
    "gardeners": "Garden Compost Orchard Seedling Meadow Tomato Beehive Greenhouse",
    "cyclists": "Bike Commute Gravel Tandem Pedal Velodrome Cargo Hillclimb",
    "cooks": "Sourdough Soup Noodle Pickle Pastry Spice Picnic Dumpling",
    "stargazers": "Comet Nebula Telescope Eclipse Orbit Meteor Aurora Planet",
    "readers": "Library Novel Poetry Paperback Bookshop Chapter Mystery Memoir",
    "musicians": "Choir Banjo Vinyl Jazz Drum Cello Chorus Busker",
    "sailors": "Harbour Dinghy Tide Lighthouse Anchor Ferry Island Canoe",
    "makers": "Robot Pottery Knitting Woodwork Circuit Repair Origami Weaving",
}
_SUBJECTS = [subjects.split() for subjects in THEMES.values()]
_ANGLES = ["Life", "Tips", "Club", "Diary", "Season", "Chat", "News", "Fans", "Lessons", "Stories", "Weekend", "Basics"]
_QUARTERS = ("Northgate Riverside Hilltop Oldtown Westfield Lakeside Eastbank Millbrook Southport Fernhill").split()
_EVENTS = (
    "Fair Storm Vote Parade Outage Derby Strike Summit Gala Flood Market Rally Debate Marathon Auction Concert Forum"
)
_COLOURS = (
    "quiet brisk amber misty sunny tidy witty lucky merry rusty jolly pale bold calm deft eager fuzzy giddy hazy "
    "icy keen lofty mossy nifty oaken perky quick rosy sandy teal umber vivid windy young zesty azure balmy "
    "coral dusky early"
).split()
_ANIMALS = (
    "otter heron badger finch lynx marten newt osprey puffin quail robin stoat tern vole wren yak zebra alpaca "
    "bison crane dingo egret ferret gecko hare ibis jackal koala lemur moose numbat ocelot panda rook seal tapir "
    "urchin viper walrus beetle cicada donkey eel falcon gull hornet iguana kite llama magpie"
).split()
_SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstvz" for vowel in "aeiou"]
_PLACES = 2_000
_GLAD = (
    "I love|So proud of|Happy with|Thanks for|What a wonderful day at|Great fun at|We always enjoy|🎉 Brilliant win for"
)
_GLUM = (
    "I hate|Worried about|So sad about|Afraid we lost|Angry about|An awful day at|Nervous and lonely at|"
    "😢 Terrible news of"
)
_PLAIN = (
    "Notes from|An update on|Photos of|Reading about|We must talk about|A report on|Still waiting for|"
    "A friend will lead"
)
_NOUNS = "meeting|project|workshop|plan|show|team|class|stall|contest|tour|swap|guide"
_TIMES = "today|tonight|this morning|this week|again|after lunch|next month|at last"
_ENDINGS = (
    ".|!|. Everyone is welcome.|. Bring your family.|. More soon.|. Who else is going?|. Not certain yet.|"
    ", with our neighbours."
)


def coin(number: int) -> str:
    """Make a pronounceable word of three or more syllables, different for every number."""
    rest, low = divmod(number, len(_SYLLABLES) ** 3)
    low = (low * 104_729 + 7_919) % len(_SYLLABLES) ** 3  # a permutation, so that neighbours look unalike
    digits = [low // len(_SYLLABLES) ** place % len(_SYLLABLES) for place in range(3)]
    return "".join(_SYLLABLES[digit] for digit in digits) + (str(rest) if rest else "")


def _numbered(name: str, rest: int) -> str:
    return f"{name}{rest + 1}" if rest else name


def user_name(user: int) -> str:
    rest, animal = divmod(user, len(_ANIMALS))
    rest, colour = divmod(rest, len(_COLOURS))
    return _numbered(f"{_COLOURS[(colour + 7 * animal) % len(_COLOURS)]}_{_ANIMALS[animal]}", rest)


def community_name(community: int) -> str:
    rest, theme = divmod(community, len(THEMES))
    return _numbered(list(THEMES)[theme], rest)


def _subject_and_name(world: World, number: int) -> tuple[str, str]:
    if number >= world.hashtags:
        events = _EVENTS.split()
        # The two lists' lengths are coprime, so their pairs take long to repeat.
        rest, burst = divmod(number - world.hashtags, len(_QUARTERS) * len(events))
        event = events[burst % len(events)]
        return event, _numbered(_QUARTERS[burst % len(_QUARTERS)] + event, rest) + "Live"
    rank, community = divmod(number, world.communities)
    lap, theme = divmod(community, len(THEMES))
    rest, rank = divmod(rank, 8 * len(_ANGLES))
    subject = _SUBJECTS[theme][rank % 8]
    name = subject + _ANGLES[(rank // 8 + 5 * (rank % 8) + theme) % len(_ANGLES)]
    return subject, _numbered(name, rest * -(-world.communities // len(THEMES)) + lap)


def hashtag_name(world: World, number: int) -> str:
    """Different for every number. A burst's ends in Live."""
    return _subject_and_name(world, number)[1]


_PLACE_NAMES = pa.array([coin(200_000 + place).capitalize() for place in range(_PLACES)])


def sentences(world: World, rng: np.random.Generator, positivity: Floats, topic: Ints) -> pa.Array:
    """Write a text for each post, such as "So proud of the compost workshop in Dalomi this week!"

    `positivity` is the chance that a mood is good, and each topic has a subject and a few places of its own.
    """

    def one_of(choices: str) -> pa.Array:
        return pa.array(choices.split("|")).take(rng.integers(choices.count("|") + 1, size=len(topic)))

    mood, (topics, which) = rng.random(len(topic)) / 0.7, np.unique(topic, return_inverse=True)
    opening = pc.if_else(mood < positivity, one_of(_GLAD), pc.if_else(mood < 1, one_of(_GLUM), one_of(_PLAIN)))
    subject = pa.array([_subject_and_name(world, one)[0].lower() for one in topics.tolist()]).take(which)
    place = _PLACE_NAMES.take((topic * 3 + rng.integers(5, size=len(topic))) % _PLACES)
    sentence = pc.binary_join_element_wise(opening, "the", subject, one_of(_NOUNS), "in", place, one_of(_TIMES), " ")
    return pc.binary_join_element_wise(sentence, one_of(_ENDINGS), "")
