/* A heapsort of records. */
#include <assert.h>

#include "draw.h"

enum { COUNT = 12000 };

struct record {
    uint32_t key, payload;
};

static void sink(struct record *heap, uint32_t at, uint32_t size)
{
    struct record moving = heap[at];
    for (uint32_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && heap[child + 1].key > heap[child].key;
        if (heap[child].key <= moving.key) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

int main(void)
{
    static struct record records[COUNT];
    uint32_t state = first_state, sum = 0;
    for (uint32_t i = 0; i < COUNT; i++) {
        records[i] = (struct record){draw(&state, 1000000), i};
    }
    for (uint32_t i = COUNT / 2; i-- > 0;) {
        sink(records, i, COUNT);
    }
    for (uint32_t size = COUNT - 1; size > 0; size--) {
        struct record largest = records[0];
        records[0] = records[size];
        records[size] = largest;
        sink(records, 0, size);
    }
    for (uint32_t i = 1; i < COUNT; i++) {
        assert(records[i - 1].key <= records[i].key);
        sum = sum * 31 + records[i].payload;
    }
    printf("%u\n", sum);
    return 0;
}
