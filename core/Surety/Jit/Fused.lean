module

public import Surety.Jit.Compile

/-!
`compileBpf` as it runs when only the code is wanted. One loop follows the jumps forward, and
another lowers and lays out from the end. So no list of blocks is made, and a comparison with a
constant makes no block at all. Each shortcut comes with the proof that it changes nothing.
-/

@[expose] public section

namespace Surety.Jit

open Bpf (Instruction Program Kind)
open FromBpf

/-! ## Checking -/

/-- Whether one of the checker's scans of the whole filter has to do with the instruction. -/
@[inline] def needsScan (onPackets : Bool) : Instruction → Bool
  | .loadScratch .. => true
  | .jump _ => onPackets
  | _ => false

/-- `Bpf.check`, without scans that can find nothing. -/
def quickCheck (kind : Kind) (program : Program) : Except Bpf.Rejection Unit :=
  let length := program.length
  if length = 0 ∨ length > Bpf.maxLength ∨ program.any (needsScan (kind == .socket)) then
    Bpf.check kind program
  else Bpf.checkInstructions kind length 0 program

private theorem checkScratch_ok {onPackets position written incoming} {program : Program}
    (plain : ∀ it ∈ program, needsScan onPackets it = false) :
    Bpf.checkScratch position written incoming program = .ok () := by
  induction program generalizing position written incoming with
  | nil => rfl
  | cons first rest ih =>
    obtain ⟨here, later⟩ := List.forall_mem_cons.1 plain
    cases first <;> first | exact ih later | cases here

private theorem checkTranslatedJumps_ok {program : Program}
    (plain : ∀ it ∈ program, needsScan true it = false) :
    Bpf.checkTranslatedJumps program = .ok () := by
  suffices ∀ (visit : Instruction × Nat → Except Bpf.Rejection Unit) position,
      (∀ it at', needsScan true it = false → visit (it, at') = .ok ()) →
      (program.zipIdx position).forM visit = .ok () from
    this _ _ fun it _ here => by cases it <;> first | rfl | cases here
  intro visit position passes
  induction program generalizing position with
  | nil => rfl
  | cons first rest ih =>
    obtain ⟨here, later⟩ := List.forall_mem_cons.1 plain
    rw [List.zipIdx_cons, List.forM, passes _ _ here]
    exact ih later _

theorem quickCheck_eq (kind : Kind) (program : Program) :
    quickCheck kind program = Bpf.check kind program := by
  simp only [quickCheck, ite_eq_left_iff, not_or, Bool.not_eq_true, List.any_eq_false]
  intro ⟨filled, short, plain⟩
  have jumps : kind = .socket → Bpf.checkTranslatedJumps program = .ok () := by
    rintro rfl; exact checkTranslatedJumps_ok plain
  simp only [Bpf.check, beq_iff_eq, filled, short, checkScratch_ok plain]
  cases Bpf.checkInstructions kind program.length 0 program <;> cases kind <;> simp [jumps] <;> rfl

/-! ## Laying out -/

variable (plan : @& Plan)

/-- Puts a comparison with a constant in front, and a choice between `target` and `other`. -/
@[inline] def Layout.choose (value : UInt32) (condition : Condition) (target other : Nat)
    (layout : Layout) : Layout :=
  let size := layout.size
  if other = size ∧ target ≠ size ∧ size - target ≤ plan.backend.near then
    layout.pushWith (plan.backend.pushChoice · value condition true (size - target))
  else if target = size ∧ other ≠ size ∧ size - other ≤ plan.backend.near then
    layout.pushWith (plan.backend.pushChoice · value condition false (size - other))
  else
    ({ layout with entry := other }.branch plan condition true target).op plan
      (.compare (.constant value))

private theorem Layout.choose_eq (value condition target other) (layout : Layout) :
    layout.choose plan value condition target other =
      ({ layout with entry := other }.branch plan condition true target).op plan
        (.compare (.constant value)) := by
  simp only [choose]
  repeat' split
  case isFalse.isFalse => rfl
  all_goals
    obtain ⟨rfl, apart, near⟩ := ‹_ = _ ∧ _›
    simp [pushWith, Backend.pushChoice_eq, Backend.pushOp_eq, Backend.pushJump_eq, branch, op, land,
      jump, directJump, jumpAhead, push, apart, apart.symm, near, size_pushReversed, Nat.add_assoc]

variable (pairs blind : Bool) (kind : Kind)

/-- Whether the flags hold the comparison of A with this constant. -/
@[inline] def FromBpf.Known.holds (value : UInt32) : Known → Bool
  | .compared (.k other) => other == value
  | _ => false

private theorem holds_eq (value) (known : Known) :
    known.holds value = (known = .compared (.k value) : Bool) := by
  rcases known with _ | (_ | _) | _ <;> grind [Known.holds]

/-- Puts the block of an instruction that is reached in front. -/
def layInstruction (position : @& Nat) (known : @& Known) (instruction : @& Instruction)
    (entries : @& Array Nat) (layout : Layout) : Layout :=
  let general (_ : Unit) := (block blind position kind known instruction).layOut plan entries layout
  match instruction with
  | .branch comparison (.k value) ifTrue ifFalse =>
    if blind || comparison matches .set || known.holds value then general ()
    else
      let target := Label.position plan entries (.skip ifTrue.toNat)
      let other := Label.position plan entries (.skip ifFalse.toNat)
      layout.choose plan value (condition comparison) target other
  | _ => general ()

private theorem layInstruction_eq (position known instruction) :
    layInstruction plan blind kind position known instruction = fun entries layout =>
      (block blind position kind known instruction).layOut plan entries layout := by
  funext entries layout
  simp only [layInstruction, holds_eq]
  split
  · next comparison _ _ _ =>
    rw [ite_eq_left_iff]
    cases comparison <;>
      simp +contextual [Layout.choose_eq, block, withSource, withConstant, Block.layOut, goto,
        gotos]
  · rfl

/-- What is known on the way into each instruction, once those from `position` on are followed. -/
def knowns (position : Nat) (incoming : Array Known) : @& Program → Array Known
  | [] => incoming
  | instruction :: rest =>
    let known := incoming.getD position .nothing
    if known matches .unreached then knowns (position + 1) incoming rest
    else match pairAt position pairs incoming instruction (rest.headD .retA) with
      | some pair => knowns (position + 1) (spreadPair position incoming pair) rest
      | none => knowns (position + 1) (spread blind position known incoming instruction) rest

private theorem knowns_keeps {position index} (early : index ≤ position) (incoming program) :
    (knowns pairs blind position incoming program)[index]? = incoming[index]? := by
  fun_induction knowns with
  | case1 => rfl
  | case2 _ _ _ _ _ _ ih => exact ih (by omega)
  | case3 _ _ _ _ _ _ _ _ ih => rw [ih (by omega)]; unfold spreadPair reach; grind
  | case4 _ _ _ _ _ _ _ ih => rw [ih (by omega)]; unfold spread reach; grind

/-- A pair can be told afterwards, since nothing then reaches its second instruction. -/
private theorem pairAt_knowns {position incoming first rest}
    (reached : Array.getD incoming position .nothing ≠ .unreached) :
    pairAt position pairs (knowns pairs blind position incoming (first :: rest)) first
        (rest.headD .retA) =
      pairAt position pairs incoming first (rest.headD .retA) := by
  rw [knowns, if_neg (by split <;> simp_all)]
  generalize rest.headD .retA = second
  split <;> rename_i found <;>
    simp only [pairAt, Array.getD_eq_getD_getElem?, knowns_keeps pairs blind (Nat.le_refl _)]
      at found ⊢
  · simp [spreadPair, reach, Array.getElem?_modify]
  rw [found]
  have stays (known) : (spread blind position known incoming first)[position + 1]?.getD .nothing =
      .unreached → incoming[position + 1]?.getD .nothing = .unreached := by
    unfold spread reach Known.meet
    cases old : incoming[position + 1]? <;> grind
  cases pairs
  · rfl
  cases pair : Pair.of first second
  · rfl
  simp only [pair, if_true, Option.filter_some] at found ⊢
  split <;> rename_i after
  · simp [stays _ after] at found
  · rfl

/-- Lays out the first `count` instructions, which come last first, in front of `following`.
`entries` are those of the later ones. It ends with the block that clears registers. -/
def layBack (first : @& Block) (all : @& Array Known) (count : Nat) (entries : Array Nat)
    (layout : Layout) (following : @& Instruction) : @& Program → Layout
  | [] => first.layOut plan entries layout
  | instruction :: earlier =>
    let known := all[count - 1]?.getD .nothing
    let layout :=
      if known matches .unreached then
        { layout with entry := Label.position plan entries (.skip 0) }
      else match pairAt (count - 1) pairs all instruction following with
        | some pair => pair.block.layOut plan entries layout
        | none => layInstruction plan blind kind (count - 1) known instruction entries layout
    layBack first all (count - 1) (entries.push layout.entry) layout instruction earlier

private theorem layBack_eq (first start position incoming earlier) (program : Program) :
    let all := knowns pairs blind position incoming program
    let later := layOut plan start (blocks pairs blind kind position incoming program)
    layBack plan pairs blind kind first all (position + program.length) #[] start .retA
        (program.reverse ++ earlier) =
      layBack plan pairs blind kind first all position later.entries later.layout
        (program.headD .retA) earlier := by
  induction program generalizing position incoming earlier with
  | nil => rfl
  | cons instruction rest ih =>
    have here := knowns_keeps pairs blind (Nat.le_refl position) incoming (instruction :: rest)
    have paired := @pairAt_knowns pairs blind position incoming instruction rest
    simp only [knowns, blocks, List.reverse_cons, List.append_assoc, List.length_cons]
      at here paired ⊢
    rw [Nat.add_comm rest.length, ← Nat.add_assoc]
    cases known : incoming.getD position .nothing <;>
      cases found : pairAt position pairs incoming instruction (rest.headD .retA) <;>
      simp only [known, found, Bool.false_eq_true, if_true, if_false, reduceCtorEq, ne_eq,
        not_false_eq_true, forall_const] at here paired ⊢ <;>
      rw [ih, List.singleton_append, layBack, Nat.add_sub_cancel, here,
        ← Array.getD_eq_getD_getElem?, known, layInstruction_eq] <;>
      first | rfl | (rw [paired]; rfl)

/-! ## The whole function -/

/-- `start`, of a filter that comes last first. -/
def startBack (reversed : @& Program) : Block :=
  clearing (reversed.foldl (fun table instruction => liveStep instruction table) #[])

/-- The code that `assemble` makes of a lowered filter. -/
def fusedCode (target : Target) (options : Options) (program : Program) : Native.Code :=
  let cells := program.foldl (fun cells instruction => max cells (cellsOf instruction)) 0
  let links := links options.returnThunk (kind = .socket)
  let jumps := target.machine.jumpSize * links.length
  let exit := exitCode target.backend options.returnThunk options.trapAfterReturn cells
  let plan := target.plan options.returnThunk exit jumps
  let length := program.length
  let incoming := (Array.replicate length Known.unreached).setIfInBounds 0 .nothing
  let pairs := !blind && target.backend.pairs
  let all := knowns pairs blind 0 incoming program
  let reversed := program.reverse
  let layout := layBack plan pairs blind kind (startBack reversed) all length
    (.emptyWithCapacity length) (.push exit { size := jumps, entry := jumps }) .retA reversed
  let layout := (layout.land plan).push (entryCode target options.landingPad cells)
  -- Only blinding asks for constants by number.
  let instructions := if layout.pieces.isEmpty then #[] else reversed.reverse.toArray
  let secret (position : Nat) := (instructions[position]?.map constantOf).getD 0
  { head := layout.fill target.backend secret (options.blinding.getD 0)
    links, tail := layout.cold, padded := options.landingPad
    stack := stackSize target.machine cells (kind = .socket) }

private theorem fill_eq (layout : Layout) (backend seed) (all : Array Instruction) :
    layout.fill backend (fun position =>
      ((if layout.pieces.isEmpty then #[] else all)[position]?.map constantOf).getD 0) seed =
    layout.fill backend (fun position => (all[position]?.map constantOf).getD 0) seed := by
  cases found : layout.pieces
  · simp only [Layout.fill, found, List.foldl_nil]
  · simp only [List.isEmpty_cons, Bool.false_eq_true, if_false]

private theorem fusedCode_eq (target options program) :
    fusedCode blind kind target options program =
      (assemble target options (lower target.backend.pairs blind kind program)).code := by
  have laid (plan pairs first start incoming) :=
    layBack_eq plan pairs blind kind first start 0 incoming [] program
  simp only [Nat.zero_add, List.append_nil] at laid
  simp only [fusedCode, Array.emptyWithCapacity_eq, laid, fill_eq]
  simp [assemble, template, lower, layOut, Blocks.add, layBack, startBack, start, liveness]

/-- The code alone of `compileBpf`. -/
def bpfCode (target : Target) (options : Options) (kind : Kind) (program : Program) :
    Except Bpf.Rejection Native.Code :=
  (compileBpf target options kind program).map (·.code)

/-- `bpfCode` as it runs. -/
def fusedBpfCode (target : Target) (options : Options) (kind : Kind) (program : Program) :
    Except Bpf.Rejection Native.Code :=
  let blind := options.blinding.isSome
  match quickCheck kind program with
  | .ok _ => .ok (fusedCode blind kind target options (Ranges.tune blind program))
  | .error rejection => .error rejection

@[csimp] theorem bpfCode_eq_fusedBpfCode : @bpfCode = @fusedBpfCode := by
  funext target options kind program
  simp only [bpfCode, fusedBpfCode, compileBpf, quickCheck_eq, fusedCode_eq]
  cases Bpf.check kind program <;> rfl

end Surety.Jit
