module

public import Surety.Jit.Ir
public import Surety.Spec.Instruction

/-!
Two tests in a row, of numbers that are close and have the same target, can share one jump:

```text
jeq #26, deny            subs w2, w0, #26
jeq #29, deny, allow     ccmp w2, #3, #4, ne
                         b.eq deny
```
-/

@[expose] public section

namespace Surety.Jit

/-- A choice by whether A is `low` or `low + gap`. Skips count from the second instruction. -/
structure Pair where
  /-- The lesser number. -/
  low : UInt32
  /-- How far the other is above it. -/
  gap : UInt32
  /-- The skip for those two. -/
  inside : UInt8
  /-- The skip for any other number. -/
  outside : UInt8

/-- The choice that two instructions make, if `Op.either` can decide it. -/
@[inline] def Pair.of : Bpf.Instruction → Bpf.Instruction → Option Pair
  | .branch .eq (.k first) ifTrue ifFalse, .branch .eq (.k second) inside outside =>
    let low := if first < second then first else second
    let gap := if first < second then second - first else first - second
    if gap < 32 ∧ low < 0x1000 ∧ ifFalse = 0 ∧ ifTrue.toNat = inside.toNat + 1 then
      some ⟨low, gap, inside, outside⟩
    else none
  | _, _ => none

/-- The block that takes the first instruction's place. -/
def Pair.block (pair : Pair) : Block :=
  .op (.either pair.low pair.gap) <|
    .branch .eq true (.skip (pair.inside.toNat + 1)) (.goto (.skip (pair.outside.toNat + 1)))

end Surety.Jit
