module

public import Surety.Jit.FromBpf
public import Surety.Jit.GrowthProof
public import Surety.Jit.LivenessProof

/-! The blocks for a classic BPF filter return what the filter does. -/

@[expose] public section

namespace Surety.Jit.FromBpf

open Bpf (Instruction Program Input Step)

/-- The world shows this input. -/
def Shows (world : World) : Input → Prop
  | .call call => ∀ (offset : UInt32) (inside : offset.toNat < 64), offset.toNat % 4 = 0 →
    world.field offset = some (call.word ⟨offset.toNat / 4, by omega⟩)
  | .packet packet => world.packet = some packet

/-- The blocks' state `low` stands for the filter's state `high`. -/
structure Related (high : Bpf.State) (low : State) : Prop where
  /-- A is the same. -/
  a : low.a = high.a
  /-- So is X. -/
  x : low.x = high.x
  /-- So are the cells that were written. -/
  cells : ∀ (cell : UInt32) value, high.scratch[cell.toNat]? = some (some value) →
    low.cells cell = some value
  /-- So is the count of draws. -/
  draws : low.draws = high.draws

/-- The callback serves whatever the instruction loads. -/
def Served (world : World) (instruction : Instruction) : Prop :=
  ∀ (request : Native.Request) offset,
    request.madeBy offset instruction → world.serves request offset

/-- What is known is true of the state. -/
def Known.Holds (state : State) : Known → Prop
  | .unreached => False
  | .compared (.k value) => state.flags = Jit.compared state.a value
  | .compared .x => state.flags = Jit.compared state.a state.x
  | .nothing => True

/-- What is known after an instruction. -/
def Known.after (blind : Bool) (known : Known) : Instruction → Known
  | .jump _ => known
  | .branch comparison source _ _ =>
    if blind ∨ comparison = .set then .nothing else .compared source
  | _ => .nothing

/-- After this step the filter returns `value`, as `later` does from where it goes on. -/
def Continues (later : Nat → State → Option UInt32) (known : Known) (value : UInt32) : Step → Prop
  | .next high skip => ∀ low, Related high low → known.Holds low → later skip low = some value
  | .done result => result = value
  | .fault _ => False

variable {world : World} {secrets : Nat → UInt32} {later : Nat → State → Option UInt32}
  {pairs blind : Bool} {position : Nat} {high : Bpf.State} {low : State} {value : UInt32}
  {input : Input}

attribute [local simp] Block.run Op.run State.operand State.get State.set State.clobber
  State.decide Label.run next register Known.Holds Bpf.State.set Bpf.State.get Bpf.State.operand

@[simp] theorem goto_eq (skip : UInt8) : goto skip = .goto (.skip skip.toNat) := by
  simp [goto, gotos]

theorem run_withOffset {offset use} (secret : secrets position = offset)
    (runs : ∀ (t flags located), State.offset { low with t, flags } located = some offset →
      (use located).run world secrets later { low with t, flags } = some value) :
    (withOffset blind position offset use).run world secrets later low = some value := by
  unfold withOffset
  split
  · exact runs _ _ _ (by simp [State.offset, secret])
  split
  · exact runs _ _ _ (by simp [State.offset, *])
  · exact runs _ _ _ rfl

theorem run_load {packet size located offset rest use} (has : world.packet = some packet)
    (finds : low.offset located = some offset) (made : world.serves (.bytes size) offset)
    (continues : Continues later .nothing value ((Input.packet packet).withBytes size offset use))
    (runs : ∀ loaded, Continues later .nothing value (.next (use loaded)) →
      rest.run world secrets later (low.clobber.set loaded .a) = some value) :
    (Block.load size located rest).run world secrets later low = some value := by
  simp only [Block.run, has, finds, made, if_true, Option.bind_some, Input.withBytes] at continues ⊢
  split at continues <;> rename_i loads <;> rw [loads]
  · exact runs _ continues
  · exact congrArg some continues

theorem loadAbsolute_correct {known size offset} (shows : Shows world input)
    (related : Related high low) (secret : secrets position = offset)
    (served : Served world (.loadAbsolute size offset))
    (continues : Continues later .nothing value (Bpf.loadAbsolute input high size offset)) :
    (block blind position input.kind known (.loadAbsolute size offset)).run world secrets later
      low = some value := by
  obtain ⟨a, x, cells, draws⟩ := related
  cases input <;> simp only [Bpf.loadAbsolute, block, Input.kind] at continues ⊢
  case call call =>
    split at continues
    next valid =>
      have aligned : offset % 4 = 0 := UInt32.toNat_inj.mp (by simpa using valid.2.2)
      refine run_withOffset secret fun _ _ _ finds => ?_
      simpa [finds, aligned, shows offset valid.2.1 valid.2.2] using
        continues ⟨_, low.x, none, _, low.cells, low.draws⟩ ⟨rfl, x, cells, draws⟩ trivial
    next => cases continues
  case packet packet =>
    split
    next plain =>
      rw [if_pos plain] at continues
      exact run_withOffset secret fun _ _ _ finds =>
        run_load shows finds (served _ _ (by simpa [Native.Request.madeBy])) continues
          fun _ continues => continues _ ⟨rfl, x, cells, draws⟩ trivial
    next special =>
      rw [if_neg special] at continues
      split at continues
      · cases continues
      split
      next xor =>
        rw [if_pos (by simpa)] at continues
        simp [Bpf.AluOp.divides, Bpf.AluOp.shifts]
        exact continues _ ⟨by simp [Bpf.AluOp.apply, a, x], x, cells, draws⟩ trivial
      next other =>
        rw [if_neg (by simpa)] at continues
        have made :=
          served .ancillary offset (by simpa [Native.Request.madeBy, other] using special)
        split at continues <;> rename_i answer <;> cases blind <;>
          simp [withConstant, show world.packet = _ from shows, secret, a, x, draws, answer, made,
            State.asked] <;>
          first | exact continues | exact continues _ ⟨rfl, rfl, cells, rfl⟩ trivial

theorem alu_correct {kind known op source} (related : Related high low)
    (secret : secrets position = constantOf (.alu op source))
    (continues : Continues later .nothing value (Bpf.step input high (.alu op source))) :
    (block blind position kind known (.alu op source)).run world secrets later low =
      some value := by
  obtain ⟨a, x, cells, draws⟩ := related
  cases source <;> simp only [Bpf.step, constantOf] at continues secret
  case k k =>
    split at continues
    · cases continues
    split at continues
    · cases continues
    cases blind <;> simp [block, withSource, withConstant, secret] <;> rw [if_neg (by grind)] <;>
      exact continues _ ⟨by rw [a], x, cells, draws⟩ trivial
  case x =>
    by_cases divides : op.divides <;> by_cases zero : high.x = 0 <;>
      simp [block, withSource, divideByX, compared, divides, zero, a, x] at continues ⊢ <;>
      first | exact continues | exact continues _ ⟨rfl, by simp [*], cells, draws⟩ trivial

theorem branch_correct {kind known comparison source ifTrue ifFalse instruction}
    (eq : instruction = Instruction.branch comparison source ifTrue ifFalse)
    (related : Related high low) (holds : Known.Holds low known)
    (secret : secrets position = constantOf instruction)
    (continues : Continues later (known.after blind instruction) value
      (Bpf.step input high instruction)) :
    (block blind position kind known instruction).run world secrets later low = some value := by
  subst eq
  obtain ⟨a, x, cells, draws⟩ := related
  have choose (t flags) (decided : flags (condition comparison) =
        some (comparison.holds high.a (high.operand source)))
      (holds : (known.after blind (.branch comparison source ifTrue ifFalse)).Holds
        { low with t, flags }) :
      (Block.branch (condition comparison) true (.skip ifTrue.toNat)
        (.goto (.skip ifFalse.toNat))).run world secrets later { low with t, flags } =
        some value := by
    have := continues { low with t, flags } ⟨a, x, cells, draws⟩ holds
    simp only [Block.run, decided, Label.run, Option.bind_some]
    grind
  simp only [block, goto_eq]
  generalize Block.branch .. = choice at choose
  clear continues
  split
  next set =>
    subst set
    cases source <;> cases blind <;> simp [withSource, withConstant, secret, constantOf] <;>
      refine choose _ _ ?_ (by simp [Known.after]) <;> simp [condition, Bpf.Comparison.holds, a, x]
  next ordered =>
    have decides (b) : compared high.a b (condition comparison) = comparison.holds high.a b := by
      cases comparison <;> first | rfl | contradiction
    split
    next reused =>
      obtain ⟨plain, rfl⟩ := reused
      refine choose low.t low.flags ?_ (by rwa [Known.after, if_neg (by grind)])
      cases source <;> rw [holds] <;> simp [a, x, decides]
    next =>
      cases source <;> cases blind <;> simp [withSource, withConstant, secret, constantOf] <;>
        refine choose _ _ ?_ ?_ <;> simp [Known.after, ordered, a, x, decides]

theorem block_correct {known : Known} {instruction} (shows : Shows world input)
    (related : Related high low) (holds : known.Holds low)
    (secret : secrets position = constantOf instruction) (fits : cellsOf instruction ≤ world.cells)
    (served : Served world instruction)
    (continues : Continues later (known.after blind instruction) value
      (Bpf.step input high instruction)) :
    (block blind position input.kind known instruction).run world secrets later low =
      some value := by
  have ⟨a, x, cells, draws⟩ := related
  cases instruction
  case loadAbsolute => exact loadAbsolute_correct shows related secret served continues
  case alu => exact alu_correct related secret continues
  case branch => exact branch_correct rfl related holds secret continues
  case jump => exact continues _ related holds
  case loadIndirect size offset =>
    cases input
    · cases continues
    have runs (t) (eq : t = high.x + offset) := run_load (secrets := secrets) (rest := next)
      (low := low.set t .t) (located := none) shows (congrArg some eq)
      (served _ _ (by simp [Native.Request.madeBy])) continues
      fun _ continues => continues _ ⟨rfl, x, cells, draws⟩ trivial
    cases blind <;> exact runs _ (by simp [x, secret, constantOf])
  case loadHeaderLength offset =>
    cases input
    · cases continues
    refine run_withOffset (low := low.set low.a .x) secret fun _ _ _ finds =>
      run_load shows finds (served _ _ (by simp [Native.Request.madeBy])) continues
        fun byte continues => ?_
    have times (n : UInt32) : n <<< 2 = 4 * n := by
      rw [← UInt32.toNat_inj]; simp [Nat.shiftLeft_eq, Nat.mul_comm]
    simp [finishHeaderLength, Bpf.AluOp.divides, Bpf.AluOp.shifts, Bpf.AluOp.apply]
    exact continues _ ⟨a, times _, cells, draws⟩ trivial
  case loadLength target =>
    cases input <;> cases target <;> simp [block, Input.kind]
    case' packet.a | packet.x => simp [show world.packet = _ from shows]
    all_goals first
      | exact continues _ ⟨rfl, x, cells, draws⟩ trivial
      | exact continues _ ⟨a, rfl, cells, draws⟩ trivial
  case loadConstant target _ =>
    cases target <;> cases blind <;>
      exact continues _
        ⟨by simp [a, secret, constantOf], by simp [x, secret, constantOf], cells, draws⟩ trivial
  case loadScratch target cell =>
    simp only [Bpf.step, cellsOf] at continues fits
    split at continues
    next written =>
      have : cell.toNat < world.cells := by grind
      cases target <;> simp [block, this, cells _ _ written] <;>
        exact continues _ ⟨by simp [a], by simp [x], cells, draws⟩ trivial
    all_goals cases continues
  case store source cell =>
    simp only [Bpf.step, cellsOf] at continues fits
    split at continues
    next =>
      have : cell.toNat < world.cells := by omega
      cases source <;> simp [block, this] <;>
        refine continues _ ⟨a, x, fun other _ => ?_, draws⟩ trivial <;>
        have := UInt32.toNat_inj (a := other) (b := cell) <;> simp <;> grind
    next => cases continues
  case neg => exact continues _ ⟨by simp [a], x, cells, draws⟩ trivial
  case tax => exact continues _ ⟨a, a, cells, draws⟩ trivial
  case txa => exact continues _ ⟨x, x, cells, draws⟩ trivial
  case ret => cases continues; cases blind <;> simp [block, secret, constantOf]
  case retA => cases continues; simp [block, a]

theorem holds_reach {incoming : Array Known} {known : Known} {target index : Nat}
    (holds : (incoming.getD index .nothing).Holds low ∨ index = target ∧ known.Holds low) :
    ((incoming.modify target (·.meet known)).getD index .nothing).Holds low := by
  have meet (old : Known) (holds : old.Holds low ∨ known.Holds low) :
      (old.meet known).Holds low := by
    unfold Known.meet; split <;> grind [Known.Holds]
  simp only [Array.getD_eq_getD_getElem?, Array.getElem?_modify] at holds ⊢
  cases found : incoming[index]? <;> grind [Known.Holds]

theorem holds_spread {incoming : Array Known} {known instruction index}
    (holds : (incoming.getD index .nothing).Holds low) :
    ((spread blind position known incoming instruction).getD index .nothing).Holds low := by
  unfold spread
  split <;> first
    | exact holds | exact holds_reach (.inl holds)
    | exact holds_reach (.inl (holds_reach (.inl holds)))

theorem holds_successor {incoming : Array Known} {known : Known} {instruction after skip}
    (steps : Bpf.step input high instruction = .next after skip)
    (holds : (known.after blind instruction).Holds low) :
    ((spread blind position known incoming instruction).getD (position + 1 + skip) .nothing).Holds
      low := by
  cases instruction
  case jump => cases steps; exact holds_reach (.inr ⟨rfl, holds⟩)
  case branch =>
    cases steps
    split
    · exact holds_reach (.inl (holds_reach (.inr ⟨rfl, holds⟩)))
    · exact holds_reach (.inr ⟨rfl, holds⟩)
  case ret | retA => cases steps
  case' alu source => cases source
  all_goals
    refine holds_reach (.inr ⟨?_, trivial⟩)
    simp only [Bpf.step, Bpf.loadAbsolute, Input.withBytes] at steps
    grind

/-- A pair's block goes where its two instructions lead. -/
theorem pair_correct {incoming first rest pair} (has : pairs → world.pairs)
    (found : pairAt position pairs incoming first (List.headD rest .retA) = some pair)
    (related : Related high low) (runs : Bpf.run input (first :: rest) high = .ok value)
    (continues : ∀ skip low, Related high low → Bpf.run input (rest.drop skip) high = .ok value →
      ((spreadPair position incoming pair).getD (position + 1 + skip) .nothing).Holds low →
      later skip low = some value) :
    pair.block.run world secrets later low = some value := by
  obtain ⟨a, x, cells, draws⟩ := related
  rw [pairAt, Option.ite_none_right_eq_some, Option.filter_eq_some_iff] at found
  obtain ⟨enabled, found, -⟩ := found
  unfold Pair.of at found
  split at found
  case h_2 => cases found
  rename_i one ifTrue _ other inside outside second
  obtain _ | ⟨_, rest⟩ := rest <;> cases second
  obtain ⟨⟨near, small, rfl, same⟩, ⟨⟩⟩ := Option.ite_none_right_eq_some.1 found
  have member : (low.a == (if one < other then one else other) ||
      low.a == (if one < other then one else other) +
        if one < other then other - one else one - other) = (high.a == one || high.a == other) := by
    grind
  simp only [Pair.block, Block.run, Op.run, has enabled, near, small, member, and_self, if_true,
    Option.bind_some, State.decide, Label.run]
  split <;> refine continues _ _ ⟨a, x, cells, draws⟩ ?_ ?_
  · by_cases high.a = one <;> simp_all [Bpf.run, Bpf.step, Bpf.Comparison.holds]
  · exact holds_reach (.inl (holds_reach (.inr ⟨rfl, trivial⟩)))
  · simp_all [Bpf.run, Bpf.step, Bpf.Comparison.holds]
  · exact holds_reach (.inr ⟨rfl, trivial⟩)

theorem blocks_correct (shows : Shows world input) (has : pairs → world.pairs) (program : Program)
    (incoming : Array Known) (skip : Nat) (related : Related high low)
    (secret : ∀ index (inside : index < program.length),
      secrets (position + index) = constantOf program[index])
    (fits : ∀ instruction ∈ program, cellsOf instruction ≤ world.cells)
    (served : ∀ instruction ∈ program, Served world instruction)
    (holds : (incoming.getD (position + skip) .nothing).Holds low)
    (runs : Bpf.run input (program.drop skip) high = .ok value) :
    runBlocks world secrets (blocks pairs blind input.kind position incoming program) skip low =
      some value := by
  induction program generalizing position incoming skip high low with
  | nil => simp [Bpf.run] at runs
  | cons instruction rest ih =>
    have ih {high low} (incoming skip) (related : Related high low) :=
      ih (position := position + 1) incoming skip related
        (fun index _ => Nat.add_right_comm .. ▸ secret (index + 1) (by simpa))
        (fun _ member => fits _ (by simp [member])) fun _ member => served _ (by simp [member])
    simp only [blocks]
    cases skip with
    | succ skip =>
      rw [← Nat.add_assoc, Nat.add_right_comm] at holds
      split
      · exact ih _ _ related holds runs
      split
      · exact ih _ _ related (holds_reach (.inl (holds_reach (.inl holds)))) runs
      · exact ih _ _ related (holds_spread holds) runs
    | zero =>
      rw [Nat.add_zero] at holds
      rw [if_neg fun unreached => by rwa [unreached] at holds]
      split
      next found =>
        exact pair_correct has found related runs fun _ _ related runs holds =>
          ih _ _ related holds runs
      refine block_correct shows related holds (secret 0 (by simp)) (fits _ (by simp))
        (served _ (by simp)) ?_
      rw [List.drop_zero, Bpf.run] at runs
      split at runs <;> rename_i steps <;> rw [steps]
      · exact fun _ related holds => ih _ _ related (holds_successor steps holds) runs
      · exact Except.ok.inj runs
      · cases runs

theorem cells_lower (pairs blind kind) (program : Program) :
    (lower pairs blind kind program).cells ≤ 16 ∧
      ∀ instruction ∈ program, cellsOf instruction ≤ (lower pairs blind kind program).cells := by
  have small (instruction) : cellsOf instruction ≤ 16 := by unfold cellsOf; grind
  suffices ∀ start ≤ 16, ∀ cells, cells = program.foldl (fun cells instruction =>
      max cells (cellsOf instruction)) start →
      start ≤ cells ∧ cells ≤ 16 ∧ ∀ instruction ∈ program, cellsOf instruction ≤ cells from
    (this 0 (by omega) _ rfl).2
  induction program with
  | nil => simp_all
  | cons first rest ih =>
    intro start _ cells eq
    have := small first
    obtain ⟨_, few, others⟩ := ih (max start (cellsOf first)) (by omega) cells eq
    exact ⟨by omega, few, List.forall_mem_cons.mpr ⟨by omega, others⟩⟩

/-- Whatever the registers hold at first, the blocks return what the filter does. -/
theorem lower_correct {program : Program} {filter}
    (eq : filter = lower pairs blind input.kind program) (has : pairs → world.pairs)
    (shows : Shows world input) (cells : world.cells = filter.cells)
    (served : ∀ instruction ∈ program, Served world instruction)
    (runs : Bpf.run input program = .ok value) (a x : UInt32) :
    runBlocks world filter.secret filter.blocks 0 { a, x } = some value := by
  subst eq
  have body (a x : UInt32) (zeroA : liveAt (liveness program) .a 0 → a = 0)
      (zeroX : liveAt (liveness program) .x 0 → x = 0) :=
    blocks_correct (secrets := (lower pairs blind input.kind program).secret) (blind := blind)
      (pairs := !blind && pairs) (position := 0) (high := { a, x }) (low := { a, x }) shows
      (by grind) program
      ((Array.replicate program.toArray.size Known.unreached).setIfInBounds 0 .nothing) 0
      ⟨rfl, rfl, by grind, rfl⟩ (by simp +contextual [lower]) (cells ▸ (cells_lower ..).2) served
      (by cases program <;> simp)
      ((run_agree (left := { a, x }) (right := {}) input program 0
        ⟨rfl, rfl, zeroA, zeroX⟩).trans runs)
  simp only [lower, runBlocks, start, clearing] at body ⊢
  split <;> split <;> exact body _ _ (by simp [*]) (by simp [*])

theorem length_blocks (pairs blind kind position incoming) (program : Program) :
    (blocks pairs blind kind position incoming program).length = program.length := by
  fun_induction blocks <;> simp [*]

theorem weight_block (blind position kind known instruction) :
    (block blind position kind known instruction).weight ≤ 12 := by
  unfold block withOffset withSource withConstant
  repeat' split
  all_goals simp [Block.weight, Op.weight, finishHeaderLength, divideByX] <;> grind

theorem weight_lower (pairs blind kind) (program : Program) :
    ∀ block ∈ (lower pairs blind kind program).blocks, block.weight ≤ 12 := by
  have body (pairs position incoming) :
      ∀ block ∈ blocks pairs blind kind position incoming program, block.weight ≤ 12 := by
    fun_induction blocks <;> simp_all [weight_block, Block.weight, Pair.block, Op.weight]
  refine List.forall_mem_cons.mpr ⟨?_, body _ _ _⟩
  simp only [start, clearing]
  split <;> split <;> simp [Block.weight, Op.weight]

end Surety.Jit.FromBpf
