module

public import Surety.Spec.Instruction

/-!
Turns tests of consecutive numbers into a test of their range. libseccomp emits hundreds of them:

```text
jeq #3, allow            jge #3, 0, next
jeq #4, allow      =>    jgt #6, next, allow
jeq #5, allow            (unreachable)
jeq #6, allow            (unreachable)
```

Two of its masked tests get shorter too. `and #0; jeq #0` always jumps. `and #bit; jeq #bit` tests
against zero instead, if the bit is too high for a comparison to hold.

Every instruction keeps its place, so no other jump changes. Lowering drops what nothing reaches.
-/

@[expose] public section

namespace Surety.Jit.Ranges

open Bpf (Instruction Program)

/-- A choice by whether A is in a range. Skips count from the second instruction. -/
structure Range where
  /-- The least member. -/
  low : UInt32
  /-- The greatest. -/
  high : UInt32
  /-- The skip for a member. -/
  inside : UInt8
  /-- The skip for any other number. -/
  outside : UInt8

/-- The choice that a program starts with: one `jeq`, or the pair that `absorb` makes. -/
@[inline] def leading : Program → Option Range
  | .branch .eq (.k value) inside outside :: _ => some ⟨value, value, inside, outside⟩
  | .branch .ge (.k low) stay outside :: .branch .gt (.k high) above within :: _ =>
    if stay = 0 ∧ outside.toNat = above.toNat + 1 ∧ within < 255 then
      some ⟨low, high, within + 1, outside⟩
    else none
  | _ => none

/-- Puts an instruction in front, merged with the choice after it if it tests a neighbour of that
range or masks for it. The result may differ in its second instruction, so nothing else may jump
there. -/
def absorb (instruction : Instruction) (rest : Program) : Program :=
  match instruction, leading rest with
  | .branch .eq (.k value) ifTrue ifFalse, some ⟨low, high, inside, outside⟩ =>
    if ifFalse = 0 ∧ ifTrue.toNat = inside.toNat + 1 ∧ outside < 255 ∧ low ≤ high ∧
        (value.toNat + 1 = low.toNat ∨ value.toNat = high.toNat + 1) then
      .branch .ge (.k (if value < low then value else low)) 0 (outside + 1) ::
        .branch .gt (.k (if value < low then high else value)) outside inside :: rest.tail
    else instruction :: rest
  | .alu .and (.k mask), some ⟨low, high, inside, outside⟩ =>
    if mask = 0 ∧ low = 0 then instruction :: .jump inside.toUInt32 :: rest.tail
    else if low = mask ∧ high = mask ∧ mask = 1 <<< mask.log2 ∧ 0x1000000 ≤ mask then
      instruction :: .branch .eq (.k 0) outside inside :: rest.tail
    else instruction :: rest
  | _, _ => instruction :: rest

/-- Records a jump from `position`. -/
@[inline] def mark (position : Nat) (targeted : Array Bool) (skip : Nat) : Array Bool :=
  if skip = 0 then targeted else targeted.setIfInBounds (position + 1 + skip) true

/-- Records where the instruction at `position` jumps to, unless that is the next one. -/
@[inline] def markTargets (position : Nat) (targeted : Array Bool) (instruction : Instruction) : Array Bool :=
  match instruction with
  | .jump skip => mark position targeted skip.toNat
  | .branch _ _ ifTrue ifFalse => mark position (mark position targeted ifTrue.toNat) ifFalse.toNat
  | _ => targeted

/-- Merges the instructions from `position` on, given where earlier ones jump to. -/
def mergeFrom (position : Nat) (targeted : Array Bool) : Program → Program
  | [] => []
  | instruction :: rest =>
    let targeted := markTargets position targeted instruction
    if targeted[position + 1]?.getD true then instruction :: mergeFrom (position + 1) targeted rest
    else absorb instruction (mergeFrom (position + 1) targeted rest)

/-- Merges tests of consecutive numbers, in time linear in the filter's length. -/
def merge (program : Program) : Program := mergeFrom 0 (.replicate program.length false) program

/-- Records where all the instructions from `position` on jump to. -/
def targets (position : Nat) (targeted : Array Bool) : @& Program → Array Bool
  | [] => targeted
  | instruction :: rest => targets (position + 1) (markTargets position targeted instruction) rest

/-- Merges the first `count` instructions, which come last first, in front of `later`. -/
def mergeBack (targeted : @& Array Bool) (count : Nat) (later : Program) : Program → Program
  | [] => later
  | instruction :: earlier =>
    let later :=
      if targeted[count]?.getD true then instruction :: later else absorb instruction later
    mergeBack targeted (count - 1) later earlier

/-- `merge` as it runs, in two loops that need no stack. -/
def mergeInLoops (program : Program) : Program :=
  let length := program.length
  mergeBack (targets 0 (.replicate length false) program) length [] program.reverse

private theorem targets_keeps {position index} (early : index ≤ position + 1) (targeted program) :
    (targets position targeted program)[index]? = targeted[index]? := by
  fun_induction targets with
  | case1 => rfl
  | case2 _ _ _ _ ih => rw [ih (by omega)]; unfold markTargets mark; grind

private theorem mergeBack_eq (position targeted earlier) (program : Program) :
    let all := targets position targeted program
    mergeBack all (position + program.length) [] (program.reverse ++ earlier) =
      mergeBack all position (mergeFrom position targeted program) earlier := by
  induction program generalizing position targeted earlier with
  | nil => rfl
  | cons instruction rest ih =>
    simp only [targets, List.reverse_cons, List.append_assoc, List.length_cons]
    rw [Nat.add_comm rest.length, ← Nat.add_assoc, ih, List.singleton_append, mergeBack,
      targets_keeps (by omega)]
    rfl

@[csimp] theorem merge_eq_mergeInLoops : @merge = @mergeInLoops := by
  funext program
  simpa [mergeBack, merge, mergeInLoops] using (mergeBack_eq 0 _ [] program).symm

/-- Blinded filters stay as they are, since merging would tell which constants are neighbours. -/
def tune (blind : Bool) (program : Program) : Program := if blind then program else merge program

end Surety.Jit.Ranges
