/* About the least that a batched step of the 8-8 row with its window can cost: the limit for
   make_vec. It reuses its buffers, and returns no info. Games that end begin again at once. */
#include <stdint.h>
#include <string.h>

enum { CELLS = 17, REACH = 3, WIDE = CELLS + 2 * REACH + 1, STEP_LIMIT = 220 };
enum { MIDDLE = REACH + CELLS / 2, ACTIONS = 4, WINDOW_CELLS = 2 * REACH, CHANNELS = 3 };
enum { HOLE = 0, OFF_BOARD = 3 };

typedef struct {
    uint8_t cells[WIDE]; /* 0 is the hole, 1 white, 2 black, and 3 lies off the board. */
    int32_t hole;
    int32_t steps;
} Game;

static const Game START = {{3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 1, 0, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3}, MIDDLE, 0};
static const uint8_t GOAL[WIDE] = {3, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 0, 1, 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 3};
static const int OFFSETS[ACTIONS] = {-2, -1, 1, 2};
static const int WINDOW[WINDOW_CELLS] = {-3, -2, -1, 1, 2, 3};
static const float ONE_HOT[4][CHANNELS] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

void reset(int count, Game *games) {
    for (int i = 0; i < count; i++) {
        games[i] = START;
    }
}

void step(int count, Game *restrict games, const int64_t *actions, float *restrict observations,
          uint8_t *restrict masks, double *restrict rewards, uint8_t *restrict ended) {
    for (int i = 0; i < count; i++) {
        Game *game = games + i;
        int source = game->hole + OFFSETS[actions[i]];
        if (game->cells[source] != OFF_BOARD) {
            game->cells[game->hole] = game->cells[source];
            game->hole = source;
            game->cells[source] = HOLE;
        }
        rewards[i] = -1;

        /* The goal has its hole in the middle, so most steps need not compare the cells. */
        game->steps++;
        ended[i] = game->steps >= STEP_LIMIT ||
                   (game->hole == MIDDLE && memcmp(game->cells, GOAL, WIDE) == 0);
        if (ended[i]) {
            *game = START;
        }

        const uint8_t *at_hole = game->cells + game->hole;
        float *observation = observations + WINDOW_CELLS * CHANNELS * i;
        for (int k = 0; k < WINDOW_CELLS; k++) {
            uint8_t code = at_hole[WINDOW[k]];
            memcpy(observation + CHANNELS * k, ONE_HOT[code], sizeof ONE_HOT[code]);
        }
        for (int k = 0; k < ACTIONS; k++) {
            masks[ACTIONS * i + k] = at_hole[OFFSETS[k]] != OFF_BOARD;
        }
    }
}
