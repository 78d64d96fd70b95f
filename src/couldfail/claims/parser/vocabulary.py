"""The word classes that several rules share. Words in angle brackets are the tokens of `tokens.py`."""

from functools import cache


@cache
def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


AUXILIARIES = word_set("am is are was were has have had do does did")
ADVERBS = word_set(
    """now also just already all both still successfully fully completely properly correctly finally then again
    currently actually indeed further additionally therefore subsequently simply manually locally carefully officially
    cleanly consistently reliably each first instead explicitly safely thoroughly only slightly entirely otherwise
    deliberately intentionally definitely effectively"""
)
LINKS = (AUXILIARIES - {"had"}) | ADVERBS | word_set("been remain remains stay stays got")
DETERMINERS = word_set("the a an this that these those my our your its their all both each every some any another")
PREPOSITIONS = word_set(
    """in on at for from to into onto with without under inside within across against via by of after before over
    through about including between during per alongside around except than like"""
)
SPEAKERS = word_set("i we")
DENIALS = word_set("not no never none nothing neither nor unable without nobody hardly")
MODALS = word_set("will would should could can may might must shall")
CONDITIONS = word_set("if unless until once when whenever whether assuming provided suppose supposing")
DOUBTS = (
    MODALS
    | CONDITIONS
    | word_set(
        """probably likely presumably hopefully maybe perhaps possibly supposedly apparently seems seem appears appear
        think believe suspect guess assume expect expects hope want wants please let lets need needs going trying
        says say said claims claimed claiming according told wrongly falsely incorrectly unclear unsure recommend
        suggest propose consider ensure ensures verifies validates asserts requires require almost nearly
        partially partly mostly"""
    )
)

# Past forms that say that something was changed.
CREATING = word_set("added created generated scaffolded introduced authored drafted")
DELETING = word_set("removed deleted dropped")
MOVING = word_set("moved renamed relocated")
CHANGING = (
    CREATING
    | DELETING
    | MOVING
    | word_set(
        """implemented changed updated modified edited refactored rewrote rewritten wrote written replaced extracted
        adjusted applied patched corrected reverted restored simplified cleaned consolidated migrated converted
        switched bumped upgraded downgraded pinned wired documented extended reworked restructured reorganized
        reorganised tightened hardened improved inlined deduplicated formatted reformatted regenerated refreshed
        appended inserted tweaked revised reworded rephrased redesigned reordered ported integrated configured
        enabled disabled exposed threaded wrapped guarded trimmed stripped flattened unified standardized normalized
        optimized optimised swapped expanded clarified strengthened narrowed relaxed reduced increased lowered
        eliminated polished annotated centralized decoupled hoisted rewired reimplemented re-added overhauled
        streamlined factored plumbed hooked made built saved aligned taught folded collapsed repointed gated
        backfilled pruned tidied staged merged rebased installed widened renumbered registered recorded copied
        reimported shortened softened loosened parameterized generalized modernized rearranged combined broadened
        bundled vendored unpinned uninstalled redid redone stubbed mocked sanitized upstreamed archived
        auto-formatted repositioned restyled capped hid unexported deprecated retired reinstated rebuilt reinstalled
        relabeled retitled repurposed scoped seeded sorted synced resynced memoized debounced silenced suppressed
        unskipped untracked gitignored commented uncommented prefixed prepended attached propagated enhanced refined
        condensed compacted separated isolated abstracted encapsulated lifted promoted demoted translated localized
        styled resized centered embedded injected instrumented modularized overwrote purged scrubbed redacted
        rerouted redirected remapped reassigned rescoped restricted decreased doubled halved shrank tuned
        transformed bootstrapped initialized developed incorporated adopted adapted dedented untangled unwrapped
        deduped undid rolled unstaged stashed"""
    )
)
FIXING = word_set("fixed resolved repaired solved mended addressed")
ACTING = CHANGING | FIXING
REPORTING = word_set(
    """ran reran re-ran verified re-verified reverified confirmed checked tested retested validated found tried left
    kept committed pushed force-pushed opened deployed published released amended reproduced identified
    traced completed finished done ensured reviewed skipped executed"""
)

PASSING = word_set("pass passes passed passing green succeeds succeed succeeded successful <yes>")
FAILING = word_set("fail fails failed failing red broken <no>")
TROUBLE = FAILING | word_set(
    "not unable blocked skipped failure failures error errors timed pending n/a unavailable attempted tried never"
)
TEST_NOUNS = word_set("test tests suite suites spec specs testsuite doctest doctests testcase testcases e2e <test>")
FAULTS = word_set(
    """bug bugs issue issues problem problems error errors failure failures crash crashes regression regressions leak
    leaks race deadlock flake flakiness panic exception hang defect defects vulnerability vulnerabilities warning
    warnings typo typos conflict conflicts outage breakage mismatch timeout timeouts violations findings"""
)
