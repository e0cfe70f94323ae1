// Small programs of the kinds of work that a kernel does. `programs NAME ROUNDS` prints the
// processor time of one in microseconds, and a checksum of its results.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { Count = 1 << 12, Inputs = 64 };

// Rounds take turns among these. A branch predictor would learn a single input by heart.
static uint32_t Pool[Inputs][Count];
static const uint32_t *Values;

static uint32_t nextRandom(void) {
  static uint64_t State = 1;
  State = State * 6364136223846793005U + 1442695040888963407U;
  return State >> 33;
}

static void siftDown(uint32_t *Heap, size_t Root, size_t Size) {
  for (size_t Child; (Child = 2 * Root + 1) < Size; Root = Child) {
    Child += Child + 1 < Size && Heap[Child] < Heap[Child + 1];
    if (Heap[Root] >= Heap[Child])
      return;
    uint32_t Parent = Heap[Root];
    Heap[Root] = Heap[Child];
    Heap[Child] = Parent;
  }
}

static uint64_t sort(void) {
  static uint32_t Heap[Count];
  memcpy(Heap, Values, sizeof(Heap));
  for (size_t Root = Count / 2; Root-- > 0;)
    siftDown(Heap, Root, Count);
  for (size_t Size = Count; --Size > 0;) {
    uint32_t Largest = Heap[0];
    Heap[0] = Heap[Size];
    Heap[Size] = Largest;
    siftDown(Heap, 0, Size);
  }
  return Heap[Count / 2];
}

static uint64_t hashTable(void) {
  static struct Entry {
    struct Entry *Next;
    uint32_t Key;
  } Entries[Count], *Buckets[Count / 4];
  uint64_t Found = 0;
  memset(Buckets, 0, sizeof(Buckets));
  for (size_t Index = 0; Index < Count; Index++) {
    uint32_t Key = Values[Index] % Count;
    struct Entry **Link = &Buckets[Key * 2654435761U >> 22];
    while (*Link && (*Link)->Key != Key)
      Link = &(*Link)->Next;
    Found += *Link != NULL;
    if (!*Link)
      *(*Link = &Entries[Index]) = (struct Entry){NULL, Key};
  }
  return Found;
}

// Formats numbers as the components of a path, and parses them back.
static uint64_t text(void) {
  static char Path[Count * 11 + 1];
  char *End = Path;
  for (size_t Index = 0; Index < Count; Index++, *End++ = '/')
    for (uint32_t Rest = Values[Index] >> Index % 24; Rest; Rest /= 10)
      *End++ = (char)('0' + Rest % 10);
  uint64_t Sum = 0, Number = 0;
  for (const char *At = Path; At < End; At++) {
    if (*At >= '0' && *At <= '9')
      Number = Number * 10 + (*At - '0');
    else if (*At == '/')
      Sum += Number, Number = 0;
  }
  return Sum;
}

static uint64_t checksum(void) {
  uint64_t First = 1, Second = 2;
  for (size_t Index = 0; Index < Count; Index++) {
    First += Values[Index] + Second;
    Second = (Second << 13 | Second >> 51) ^ First;
  }
  return Second;
}

// Layers of short functions, reached through pointers.
__attribute__((noinline)) static uint64_t inner(uint32_t Value) { return Value % 7 ? Value : 0; }
static uint64_t outer(uint32_t Value) { return Value < 9 ? 0 : inner(Value) + inner(Value + 1); }

static uint64_t calls(void) {
  uint64_t (*volatile Operation)(uint32_t) = outer;
  uint64_t Sum = 0;
  for (size_t Index = 0; Index < Count; Index++)
    Sum += Operation(Values[Index]);
  return Sum;
}

static const struct {
  const char *Name;
  uint64_t (*Run)(void);
} Programs[] = {
    {"sort", sort},         {"hash-table", hashTable}, {"text", text},
    {"checksum", checksum}, {"calls", calls},
};

int main(int ArgumentCount, char **Arguments) {
  for (size_t Input = 0; Input < Inputs; Input++)
    for (size_t Index = 0; Index < Count; Index++)
      Pool[Input][Index] = nextRandom();
  for (size_t Index = 0; Index < sizeof(Programs) / sizeof(*Programs); Index++) {
    if (ArgumentCount != 3) {
      puts(Programs[Index].Name);
    } else if (!strcmp(Arguments[1], Programs[Index].Name)) {
      uint64_t Sum = 0;
      clock_t Start = clock();
      for (long Round = strtol(Arguments[2], NULL, 10); Round > 0; Round--) {
        Values = Pool[Round % Inputs];
        Sum += Programs[Index].Run();
      }
      printf("%ld %lx\n", (long)(clock() - Start), (unsigned long)Sum);
    }
  }
}
