"""The best known solution from any board of a classic row, by crossing lists.

Follow the hole and not the pegs. Its *position* is the number of pegs on its left, so with the pegs
numbered from 1, position i lies between the pegs i and i + 1. A slide moves the hole by 1. A jump
moves it by 2, and swaps the two pegs that it passes. A solution is therefore a zigzag path of the
hole, as the picture in the manual shows.

Cut the row just right of each position i. Each time that the path crosses that cut, write down a
symbol. The symbols make up the cut's *crossing list*:

- `P` for a move that joins position i to a position on its right;
- `X` for a jump over position i that turns the pegs i and i + 1 from WB into BW;
- `w` or `b` for a jump over position i past WW or BB.

For example, a jump from position 1 to 3 is a `P` at cut 1 and an `X` at cut 2. Three facts make the
lists useful:

1. The number of `P` symbols is the number of moves, because each move is a `P` at exactly one cut:
   the leftmost that it crosses.
2. The board fixes the number of `X` symbols. Each takes one white peg past the cut, so their number
   is the cut's *traffic*: the white pegs among the first i, less those that the goal has there. (A
   jump could also turn BW back into WB. No list with such a jump is tried.)
3. Only neighbouring lists must agree. Follow two things through the lists of cuts i - 1 and i:
   whether the hole is left of position i, on it or right of it, and the colour of peg i. The lists
   fit if these go from what the start has to what the goal has. If all neighbours fit, the lists
   join into one legal path.

At position 4 in the picture, the hole starts on the left and peg 4 is white. Cut 3's `P` with cut
4's `X` jumps the hole to the right, and makes the peg black. Cut 4's `P` slides it back onto the
position. Cut 3's `X` jumps it to the left, and makes the peg white, as in the goal. Both lists are
used up, so they fit.

The fewest moves are thus a shortest path from the first cut to the last, whose nodes are lists and
whose cost is their `P` symbols. With every possible list that would be exact, and would take
exponential time. But a good solution sweeps to and fro, so its lists are nearly `XPXPXP...`. Call
each `XP` a *sweep*. Only a *family* of lists is tried: a short *head*, then sweeps, then a short
*tail*, with perhaps one or two further `P` symbols between the sweeps.

| Family | Heads | Tails | One further `P` | Two further `P` | Lists at a cut |
|---|---|---|---|---|---|
| default | 10 | 4 | within 16 sweeps of an end | none | 1,320 |
| wide | 16 | 7 | within 32 | within 3 | 9,632 |

The traffic fixes the number of sweeps, so the work at a cut does not grow with the row. The wide
family can only shorten the solution. It takes up to half a minute to set up, and is some 50 times
slower.

In the code, `lists` says which lists are tried, and `fitting` which of them fit. `path` finds the
cheapest chain of lists, and `interleaving` turns it into moves. `rows` does both for a puzzle's
boards, and `judging` rates single moves by the result.
"""
