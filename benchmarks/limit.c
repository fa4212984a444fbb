/* About the least that a batched step of the 8-8 row with its window can cost: the limit for
   make_vec. It reuses its buffers, and returns no info. Games that end begin again at once. */
#include <stdint.h>
#include <string.h>

enum { CELLS = 17, REACH = 3, WIDE = CELLS + 2 * REACH + 1, STEP_LIMIT = 220 };

typedef struct {
    uint8_t cells[WIDE]; /* 0 is the hole, 1 white, 2 black, and 3 lies off the board. */
    int32_t hole, steps;
} Game;

static const Game START = {{3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 0, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3}, 11, 0};
static const uint8_t GOAL[WIDE] = {3, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 0, 1, 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 3};
static const int OFFSETS[4] = {-2, -1, 1, 2}, WINDOW[6] = {-3, -2, -1, 1, 2, 3};
static const float ONE_HOT[4][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

void reset(int count, Game *games) {
    for (int i = 0; i < count; i++) games[i] = START;
}

void step(int count, Game *restrict games, const int64_t *actions, float *restrict observations,
          uint8_t *restrict masks, double *restrict rewards, uint8_t *restrict ended) {
    for (int i = 0; i < count; i++) {
        Game *game = games + i;
        int source = game->hole + OFFSETS[actions[i]];
        if (game->cells[source] != 3) {
            game->cells[game->hole] = game->cells[source];
            game->cells[game->hole = source] = 0;
        }
        rewards[i] = -1;
        ended[i] = ++game->steps >= STEP_LIMIT || (game->hole == 11 && !memcmp(game->cells, GOAL, WIDE));
        if (ended[i]) *game = START;
        const uint8_t *near = game->cells + game->hole;
        for (int k = 0; k < 6; k++) memcpy(observations + 18 * i + 3 * k, ONE_HOT[near[WINDOW[k]]], 12);
        for (int k = 0; k < 4; k++) masks[4 * i + k] = near[OFFSETS[k]] != 3;
    }
}
