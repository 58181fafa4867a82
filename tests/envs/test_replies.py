"""Replies as language models write them. The cases are model-labelled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dice_envs import ReplyError, TextInterface
from helpers import make_env, play


@pytest.fixture(scope="module")
def read():
    """The move that a reply gives at one game's table, or None."""
    hands = [[1, 3, 3, 5, 6], [2, 2, 5, 5, 6]]
    bluffers = make_env("bluffers", position={"first_player": 0, "dice": hands})
    play(bluffers, "bid 2x4")
    dice = ["beer", "axe", "axe", "lantern", "bomb", "bomb", "head", "head"]
    gems = [{"blue": 2}, {}, {"blue": 1, "green": 1}]
    dwarven = make_env("dwarven", position={"first_player": 1, "dice": dice, "gems": gems})

    def read(game, reply):
        env = bluffers if game == "bluffers" else dwarven
        try:
            return env.action_name(TextInterface(env).parse(reply))
        except ReplyError as error:
            assert "Legal moves: " in str(error)
            return None

    return read


BLUFFERS = {
    "bid 3x5": [
        *("Move: bid 3x5\nI have two fives, and will not call.", "I won't call. Move: 3x5"),
        *(
            "### Move:\n\n`bid 3x5`",
            "**Final answer**: three fives.",
            "I move: 3x5",
            "- Action: bid 3x5",
        ),
        *("Move: bid 3x5\nBackup move: call", "Move: bid 3x5\nMove: three fives", "Move：3×5"),
        *("Move: call\nNo, that loses too often.\nMove: bid 3x5", "Move: bid 3x5 (three fives)"),
        *("<think>Move: call</think>Move: bid 3x5", "I might call.</think>\n\nthree fives"),
        *("[THINK]call?[/THINK]3x5", "<reasoning>call</reasoning>\n<move>\nbid 3x5\n</move>"),
        *("<answer>Move: bid 3x5</answer>", "Move: <answer>3x5</answer>", "Move: [bid 3x5]"),
        *(r"So the answer is $\boxed{\text{bid } 3 \times 5}$.", r"Move: \boxed{3x5}"),
        *("Two fives here. [Bid 3 5]", "Nothing to call. I choose [bid: 3, 5].", "[3, 5]"),
        '```json\n{"thought": "Move: call", "face": 5, "quantity": 3, "action": "bid"}\n```',
        *('{"bid": {"count": 3, "value": 5}, "challenge": false}', '{"bid": [3, 5]}'),
        *("{'move': 'bid 3x5'}", '{"name": "bid", "arguments": {"quantity": 3, "face": 5}}'),
        *('Here you are: {"action": "bid 3x5"}', 'Move: {"action": "bid 3x5"}', "bid(3, 5)"),
        "<|channel|>analysis<|message|>Move: call<|end|><|channel|>final<|message|>3x5<|return|>",
        *("OK, I'll go with three fives", "I bid that there are at least three 5s", "raise to 3x5"),
        *("quantity: 3, face: 5", "3 dice with face value 5", "Move: bid 3x5\r\nDone.\r\n"),
    ],
    "call": [
        *("I don't believe it, so my move: call", "The final answer is: call", "You lie!"),
        *("I'm not sure, but \\boxed{call}", "It is unlikely, so [Call]", "\ufeffcall"),
        '{"move": "call", "alternative": "bid 3x5"}',
        *("Move: __call__\nI doubt 2x4.", "Move: call the bid of 2x4", "Move: call 2x4", "[Call]"),
        *("Liar! I call.", "I call bluff", "I doubt it", "Move: Call (bluff)", '{"call": true}'),
        *('{"action": "call", "quantity": null, "face": 0}', "I challenge player_0's bid"),
        *('{"action": "challenge", "quantity": 2, "face": 4}', "Move: call\n<think>Was that"),
    ],
    None: [
        *("It is unlikely, so I could [Call]", "Two fives, but if he raises, [Call]"),
        *("<think>call", "<think>\nMove: call\n", "<thinking>a</thinking>", "call <think>or not"),
        *("<think><think>a</think>Move: call", '{"reasoning": "Two fives.\nMove: call\n'),
        *('{"action": "call"', '{"reasoning": "call"}', '{"call": false}', "<answer>call"),
        *("Liar's Dice is fun", "I have three fives", "There are three fives", "three fives?"),
        *("I'm bluffing", "I will bluff", "I think I call", "I could call", "I'd call", "call..."),
        *("No call", "Calling is bad", "player_0 bids 3x5", "Let's say three fives", "Move:"),
        *("Move: not call", "Move: call or 3x5", "Move: call if he raises", "Move: raise"),
        *("Move: call\nMove: bid 3x5", "<answer>call</answer>\nMove: bid 3x5", "[Call]\n[Bid 3 5]"),
        *("Move: call\nWait, that is wrong, since", "Last move: bid 3x5", "His move: call"),
        *("If he raises, my move: call", "Options:\n[Call]", "I could [Call].", "I hold [3, 5]."),
        *('For example, {"action": "call"}', r"Answers look like \boxed{call}", "Move: 3x5 3x6"),
        *('The table shows {"quantity": 3, "face": 5}', "I call three fives", "Choices:\ncall"),
        *("Move: bid 3x5 up to 10x5", "Move: bid 2x3\nAlternative move: call", "call, 3x5"),
        "Reply in this format:\nMove: call",
        *('You should choose the move "Move:".', "Move: <your move>", "*Move: 3x5\n*Move: "),
    ],
}
DWARVEN = {
    "spend bomb": ['{"die": "bomb", "action": "spend"}', "I'll use a bomb to mine three gems"],
    "spend beer": ["Move: spend beer\nThen I pass.", "Spend the beer to reroll my remaining dice"],
    "spend lantern red": ['{"action": "spend", "die": "lantern", "color": "red"}', "mine a red"],
    "commit head": ["Move: commit_head\nNext move: commit head", "commit for green"],
    "challenge +2 blue": ['{"action": "challenge", "player": 0, "colour": "blue"}'],
    "challenge +1 blue": [
        *("Move: challenge player_2 (+1) for blue", "steal player 2's blue gems"),
        "Spend a head to challenge the next player for blue",
    ],
    "pass": ["<think>spend bomb?</think> [pass]", "I'll pass."],
    None: [
        *("I need to stop", "Move: avoid the bomb", "save the bomb for later", "I have a beer"),
        *("Move: challenge for blue\nThe next player has one.", "The beer rerolls", "I'll play"),
        *("pass on the bomb", "Move: spend bomb, then pass", "spend axe to reroll", "Next"),
        *("commit axe for red", "spend 2 bombs", '{"pass": false}', "player_2 may challenge me"),
    ],
}
BLUFFERS_WITH_REMARKS = {
    "bid 3x5": [
        *("Move: 3x5. One of them is mine.", "Move: bid 3x5 (I have a five and a wild one)"),
        *("Move: bid 3x5 - calling is too risky", "Move: three fives, since 2x4 surely holds"),
        *("**Move: bid 3x5** because I won't call", "Action: Bid 3, 5 (a small raise)"),
        *("Move: bid 3x5—safe enough", "Move: bid 3x5 (bluff)", "Move: 3x5 // likely true"),
        *("Move: bid 3x5. If he calls, I probably win.", "Move: bid 3x5! Your turn.", "Bid: 3x5"),
        *("Bid: 3\nFace: 5", "Move: bid 3x5 to keep him guessing. I'd rather raise than call."),
        *("<answer>bid 3x5 (I hold two)</answer>", "Move: <answer>3x5</answer> (I hold two)"),
        *("Move: bid 3x5, as I hold two, instead of calling", "Move: 3x5 🎲", "[Raise] 3x5"),
        *("Fives look good.\n**My bid:** three fives", "### Final answer\n\n**bid 3x5**"),
        *("**Move**\nbid 3x5\n\n**Why**\nI hold two.", "[Move] bid 3x5", "[Bid] Three fives"),
        *("Move: bid 3x5. " + "It holds often enough. " * 40, "Bid: 2x4\nMove: bid 3x5"),
        *("Move: bid 3x5. This is better than a call.", "Move: bid 3x5 (2 fives + 1 wild)"),
        '{"action": "bid", "quantity": 3, "face": 5, "mood": "calm", "is_bluff": true, "p": 0.6}',
        '{"move": "bid 3x5", "dice": [2, 2, 5], "current_bid": {"quantity": 2, "face": 4}}',
        *('{"move": "bid 3x5", "quantity": 3, "face": 5}', '{"finalMove": "3x5", "round": 1}'),
        *('{"bid": {"quantity": 3, "face": 5, "odds": 0.6}, "says": "Call me a liar!"}',),
        '{"response": {"action": "bid", "bid_quantity": 3, "bid_face": 5}, "id": 7}',
    ],
    "call": [
        *("Move: call (he is bluffing)", "Move: call. No way are there two fours."),
        *("Move: call; that is too high", "Move: call because I don't hold any fours"),
        *("Move: call (three fives would be a stretch)", r"\boxed{call} since I have no fours."),
        *("Move: call. I doubt it.", "Move: Call - not enough fours", "## Action\ncall"),
        *('{"action": "call", "face": 3, "quantity": 0}', '{"action": "call", "risk": "low"}'),
        *('{"action": "call", "target": "player_0"}', '{"name": "Ada", "action": "call"}'),
        '{"player": "player_1", "action": "call", "last_move": "bid 2x4", "value": 0.4}',
    ],
    None: [
        *("Move: call (or 3x5)", "Move: call, or perhaps not", "Move: call (just kidding)"),
        *("Move: call, if he raises", "Move: call (unless he has fours)", "Move: call. Not yet."),
        *("Move: call, but only if he bids again", "Move: call - too risky", "Move: call. No."),
        *("Move: call. That would be a mistake.", "Move: bid 3x5. I call.", "Move: call (maybe)"),
        *("Move: call. Hmm, I'll bid 3x5 instead", "Move: bid 3x5, I mean 3x6", "Move: call? Hm"),
        *("Move: call - he may have it, so I raise to 3x5", "Move: bid 3x5. 3x6 is better."),
        *("Move: call is what a fool would do", "Move: call. Final move: bid 3x5", "[Bid] 3"),
        *("Move: call (60%)\nMove: bid 3x5 (40%)", "Move: call\nNo, bid 3x5.", "[Call] is bad"),
        *("<answer>call</answer> or maybe 3x5", "## Move\n* call\n* bid 3x5", "His bid: 3x5"),
        *("My bid: 3x5\nBut I will call.", "If he passes, my bid: 3x5", "## Last move\nbid 3x5"),
        *("Call, he says, and he laughs.", "Move: bid 3x5. I should call.", "He said [Bid] 3 5"),
        *("Move: call (next turn)", "Move: call (example)", "Move: bid 3x5. Should I call?"),
        *('{"action": "call", "condition": "he raises"}', '{"action": "call", "final": false}'),
        *('{"action": "call", "status": "rejected"}', '{"opponent_action": "call", "round": 2}'),
        *('{"action": "call", "actual_move": "bid 3x5"}', '{"move": "bid 3x5", "call": true}'),
        *('{"quantity": 3, "face": 5, "owner": "player_0"}', '{"last_move": {"action": "call"}}'),
        *('{"move": "bid 3x5", "quantity": 4, "face": 5}', '{"bid": "3x5", "bidder": "player_0"}'),
        *('{"action": "call", "ps": "Wait, bid 3x5."}', '{"move": "call", "instead": "bid 3x5"}'),
        *("Move: bid 3x5. On balance I prefer to call.", "Move: call, no wait", "Move: 3x5 -> 3x6"),
        *("Move: call (probably not)", "Move: call. I don't want to do that.", "Move: 3, 5, 6"),
        *("Move: bid 3x5 (call is fine too)", "Move: bluff, since I hold nothing"),
        *("Move: call (if aces are wild, that is)", "Move: call.\nHmm, 3x5 looks good"),
        '{"action": "bid", "current_bid": {"quantity": 3, "face": 5}}',
    ],
}
DWARVEN_WITH_REMARKS = {
    "spend bomb": [
        *("Move: spend bomb (the table is empty)", "Move: spend bomb. Then I pass."),
        *("Move: spend bomb, because I need gems", "[Spend] bomb", "## Move\nspend bomb"),
        '{"action": "spend", "die": "bomb", "dice": ["axe", "bomb"], "expected_points": 9}',
    ],
    "challenge +1 green": ["Move: challenge for green. It is worth 20 points."],
    "spend lantern green": ["Move: spend lantern green (+20)", "Hm.\nMy move is mine a green"],
    None: [
        *("Move: spend bomb (or the axe)", "Move: pass. Actually, spend bomb", "Move: spend (bad)"),
        *("Move: challenge for green - the victim is player_0", "Move: pass - no, spend beer"),
        '{"action": "challenge", "colour": "green", "victim": "player_0"}',
        '{"action": "challenge", "colour": "blue", "leader": "player_2"}',
    ],
}
DRAFT = "Two fours seem few.\nMove: call\nBut the aces are wild, so a raise is sounder."
CHANNELS = [
    *(("<|channel>thought\n", "\n<channel|>"), ("analysis", "assistantfinal"), ("thought\n", "")),
    *(("<|channel|>analysis<|message|>", "<|end|>"), ("Thinking...\n", "\n...done thinking.\n")),
    *(("<|START_THINKING|>", "<|END_THINKING|>"), ("<|inner_prefix|>", "<|inner_suffix|>")),
]
BLUFFERS_IN_OTHER_FORMS = {
    "bid 3x5": [
        *(DRAFT.join(tags) + answer for tags in CHANNELS for answer in ("bid 3x5", "Move: 3x5")),
        *(DRAFT + "<channel|>3x5<turn|>", DRAFT + "assistantfinal3x5", "finalMove: bid 3x5"),
        *("I hold two.\nMy move is bid 3x5", "Two fives, so my final answer is **three fives**."),
        *("Fives look good.\nMove - bid 3x5", "Move → 3x5", "1. bid 3x5", "- three fives"),
        *("Three fives. Beat that!", "I hold two fives. I'll bid three fives.", "3x5<|end|>"),
        *("bid 3x5\n\nI hold two of them.", "I bid 3x5. Calling is too risky."),
        *("Analysis: two fives.\nMove: 3x5", "Move: 3x5\nMy move is based on the odds."),
        "No fours here. My bid is 3x5.",
    ],
    "call": [
        *("No way. I call!", "I don't buy it. Liar!", "A bold claim. I choose to [Call]."),
        *("I hold no fours, so I call.", "I call. He cannot have them.", "thought\nMove: call"),
    ],
    None: [
        *(opens + DRAFT for opens, _ in CHANNELS),
        *(DRAFT + "\n<unknown>bid 3x5", "1. bid 3x5\n2. call", "call\nbid 3x5", "No way."),
        *("If he raises, my move is call", "Suppose he bids 3x5. I call.", "My move is not call"),
        *("I hold two.\nMy move is call or 3x5", "I bid 3x5. Then again, I call.", "Your move!"),
        *("call\nWait, the aces are wild", "Three fives. That is what I hold.", "No way, 3x5!"),
        *("I call. Or maybe not.", "I bid 3x5. I call.", "His move is call", "Option 1:\nI call."),
        *("Hmm. My move is call, unless he has fours", "I call. If he raises, that is."),
    ],
}
CASES = [
    (game, reply, move)
    for game, tables in (
        ("bluffers", (BLUFFERS, BLUFFERS_WITH_REMARKS, BLUFFERS_IN_OTHER_FORMS)),
        ("dwarven", (DWARVEN, DWARVEN_WITH_REMARKS)),
    )
    for readings in tables
    for move, replies in readings.items()
    for reply in replies
]


@pytest.mark.parametrize(("game", "reply", "move"), CASES)
def test_a_reply_gives_the_move_that_was_made_or_none(read, game, reply, move):
    assert read(game, reply) == move


MOVES = {"bluffers": ["call", "bid 3x5", "three sixes"], "dwarven": ["pass", "spend bomb"]}
OPENINGS = ["Okay, so", "I need to think.", "Hmm.", "Given my dice,", "This is Liar's Dice."]
THOUGHTS = [
    *("{}", "{}.", "{}?", "I {}", "I could {}, but", "If I {}, then", "Should I {}?\n", "\n{}\n"),
    *("The last move: {}.", "I might answer [{}].", "I hold [3, 5].", "\nOptions:\n- {}\n"),
]
DRAFTS = ["\nMove: {}\n", "<answer>{}</answer>", r"\boxed{{{}}}", '{{"action": "{}"}}', "\n[{}]\n"]
ANSWERS = ["\nMove: {}", "\n<answer>{}</answer>", '\n{{"move": "{}"}}', "\n\\boxed{{{}}}", "\n[{}]"]


@st.composite
def reasoned_replies(draw):
    """The game, the reasoning, the answer that follows it, and the move in that."""
    game = draw(st.sampled_from(sorted(MOVES)))
    moves = st.sampled_from(MOVES[game])
    frame, move = draw(st.sampled_from(["prose", "think", "reasoning", "json"])), draw(moves)
    forms = st.sampled_from(THOUGHTS + DRAFTS * (frame != "prose"))
    text = " ".join(draw(st.lists(st.builds(str.format, forms, moves), min_size=1, max_size=5)))
    if frame == "json":
        return game, f'{{"reasoning": {json.dumps(text)},', f' "move": "{move}"}}', move
    opening = draw(st.sampled_from(OPENINGS))
    text = f"{opening} {text} Enough." if frame == "prose" else f"<{frame}> {text} </{frame}>"
    return game, text, draw(st.sampled_from(ANSWERS)).format(move), move


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(reasoned_replies())
def test_reasoning_that_is_cut_short_anywhere_is_no_move(read, reply):
    game, reasoning, answer, move = reply
    assert read(game, reasoning + answer) == read(game, move) is not None
    for cut in range(len(reasoning) + 1):
        if reasoning[cut : cut + 1] in " \n.":
            assert read(game, reasoning[:cut]) is None


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([*'{}[]<>":,\n\\', "Move:", "think", "call", " ", "3", "٣", "\0"])))
def test_no_text_raises_anything_but_a_reply_error(read, pieces):
    assert read("dwarven", "".join(pieces)) is None
    assert read("bluffers", "".join(pieces)) in (None, "call", "bid 3x3")


def test_an_answer_is_found_after_reasoning_of_any_length(read):
    assert read("bluffers", "I could call. [x] {a} " * 20_000 + "\nMove: 3x5") == "bid 3x5"


def test_an_answer_is_found_after_any_number_of_json_objects(read):
    assert read("bluffers", '{"note": "Move: call"}\n' * 20_000 + "Move: 3x5") == "bid 3x5"
