module

public import Surety.Jit.Fixed.RunProof

/-!
What a back end with instructions of four bytes must prove, and that it then keeps the contract.
Apart from single branches, it need speak only of straight-line code.
-/

@[expose] public section

namespace Surety.Jit.Fixed

open Native

variable {machine : Machine} {Instruction : Type}

/-- How many instructions a plain branch must reach, either way. -/
def Reachable (offset : Int) : Prop := -0x7ffff8 ≤ offset ∧ offset ≤ 0x7ffff8

/-- The emitters give few instructions. -/
structure Lengths (emitters : Emitters Instruction) : Prop where
  /-- The frame. -/
  frame : ∀ frame, (emitters.prologue frame).length ≤ 8 ∧ (emitters.epilogue frame).length ≤ 8
  /-- The barrier. -/
  barrier : emitters.barrier.length ≤ 7
  /-- Operations. -/
  operation : ∀ op, (emitters.operation op).length ≤ 16 * op.weight - 8
  /-- A call, whose steps include the loader's jump and the callback. -/
  call : ∀ errand, let length := (emitters.beforeCall errand).length + 1 + emitters.afterCall.length
    length ≤ 24 ∧ length + 2 ≤ emitters.callSteps ∧ emitters.callSteps ≤ 4 * length
  /-- A probe. -/
  probe : ∀ size offset ticket, let length := (emitters.probe size offset ticket).length
    length ≤ 8 ∧ length ≤ emitters.probeSteps ∧ emitters.probeSteps ≤ 4 * length
  /-- A blinded constant takes the same number, whatever it is. -/
  secret : ∃ masked key, masked + key ≤ 8 ∧ ∀ value,
    (emitters.loadMasked value).length = masked ∧ (emitters.unmask value).length = key

/-- The branches go where they should. -/
structure Branches (processor : Processor machine Instruction) (emitters : Emitters Instruction)
    (allocation : Allocation machine) : Prop where
  /-- They reach far enough. -/
  reach : ∀ offset, Reachable offset → processor.Encodable (emitters.branch offset) ∧
    processor.Encodable (emitters.branchAndLink offset)
  /-- A conditional one can skip another. -/
  range : ∀ condition, 2 < emitters.branchRange condition
  /-- A plain branch. -/
  branch : ∀ state pc offset,
    processor.execute (processor.at state (pc + 4)) (emitters.branch offset) =
    some (processor.at state (pc + .ofInt (4 * offset)))
  /-- A conditional one. -/
  branchIf : ∀ state pc condition outcome offset actual,
    -emitters.branchRange condition ≤ offset ∧ offset < emitters.branchRange condition →
    allocation.flag state condition = some actual →
    processor.Encodable (emitters.branchIf condition outcome offset) ∧
      processor.execute (processor.at state (pc + 4)) (emitters.branchIf condition outcome offset) =
        some (processor.at state (if actual = outcome then pc + .ofInt (4 * offset) else pc + 4))
  /-- The loader's jump is a plain branch. -/
  loader : ∀ displacement, (machine.jump displacement).length = 4 ∧ machine.jumpSize = 4 ∧
    (machine.reaches displacement → ∃ offset, processor.Encodable (emitters.branch offset) ∧
      machine.jump displacement = processor.bytes [emitters.branch offset] ∧
      machine.wrap (.ofInt (4 * offset)) = machine.wrap displacement)
  /-- The return returns. -/
  ret : processor.Encodable emitters.ret ∧ ∀ state pc, ∃ address,
    processor.execute (processor.at state pc) emitters.ret = some (processor.at state address) ∧
      machine.Returned state (processor.at state address)
  /-- The landing pad, if the machine has one, does nothing. -/
  lands : machine.landingPad = [] ∧ (∀ state, machine.expectsLandingPad state = false) ∨
    machine.landingPad.length = 4 ∧ ∀ state, Next state machine.landingPad →
      machine.step state = some (processor.at state (machine.pc state + 4))

/-- The straight-line code computes what the contract asks. `link` sets the return address. -/
structure Computations (processor : Processor machine Instruction) (emitters : Emitters Instruction)
    (allocation : Allocation machine) (link : machine.State → UInt64 → machine.State) : Prop where
  /-- What a state stands for does not depend on where it is. -/
  keeps : processor.Keeps allocation
  /-- The prologue. -/
  prologue : ∀ (env : Env machine) pc,
    processor.Computes (emitters.prologue (frameSize env.world.cells))
    (processor.at env.entry pc) fun final => ∃ a x, Represents allocation env { a, x } final
  /-- The epilogue. -/
  epilogue : ∀ {env state concrete}, Represents allocation env state concrete →
    processor.Computes (emitters.epilogue (frameSize env.world.cells)) concrete (Leaves env state.a)
  /-- Operations. -/
  operation : ∀ {env : Env machine} {state concrete op after}, (env.world.pairs → emitters.pairs) →
    Represents allocation env state concrete → op.run env.world state = some after →
    processor.Computes (emitters.operation op) concrete (Represents allocation env after)
  /-- A blinded constant. -/
  secret : ∀ {env state concrete} masked key, Represents allocation env state concrete →
    processor.Computes (emitters.loadMasked masked ++ emitters.unmask key) concrete
      (Represents allocation env (state.set (masked ^^^ key) .t))
  /-- A probe. -/
  probe : ∀ {env state concrete size located packet offset} {ticket : UInt32},
    Represents allocation env state concrete → env.world.packet = some packet →
    state.offset located = some offset → ticket.toNat < 0x80 →
    processor.Computes (emitters.probe size located ticket) concrete
      (Represents allocation env (state.probed env.world size offset ticket))
  /-- The test of a ticket. -/
  recognise : ∀ {env state concrete} {ticket held : UInt32},
    Represents allocation env state concrete → state.t = some held → ticket.toNat < 0x80 →
    processor.Computes [emitters.recognise ticket] concrete
      (Represents allocation env (state.decide .eq (held == ticket)))
  /-- The instruction that calls sets the return address, and nothing else. -/
  branchAndLink : ∀ state pc offset, Tidy machine state (link state (pc + 4)) ∧
    processor.execute (processor.at state (pc + 4)) (emitters.branchAndLink offset) =
      some (processor.at (link state (pc + 4)) (pc + .ofInt (4 * offset))) ∧
    (4 ∣ pc.toNat → machine.returnAddress (link state (pc + 4)) = some (machine.wrap (pc + 4)))
  /-- The code around it makes the request, and takes in the answer. -/
  call : ∀ {env state concrete packet request offset}, Represents allocation env state concrete →
    env.world.packet = some packet → state.t = some offset →
    (∀ size, request = .bytes size → state.a.toNat % 8 = size.bytes) →
    processor.Computes (emitters.beforeCall (.of request)) concrete fun now => ∀ back address,
      Requests env state request offset (processor.at (link now back) address) ∧ ∀ returned,
        Answers (request.answer packet state.draws offset state.x state.a)
          (processor.at (link now back) address) returned →
        processor.Computes emitters.afterCall returned
          (Represents allocation env (state.answered packet request offset))

variable {processor : Processor machine Instruction} {emitters : Emitters Instruction}
  {allocation : Allocation machine} {state : machine.State} {pc target : UInt64}
  {distance : Distance} {goal : machine.State → Prop} {instruction : Instruction}
  {more : List UInt8}

/-- A branch, and then the rest. -/
theorem Processor.branches {bound} (fits : processor.Encodable instruction)
    (here : Next (processor.at state pc) (processor.bytes [instruction] ++ more))
    (executes : processor.execute (processor.at state (pc + 4)) instruction =
      some (processor.at state target))
    (after : Reaches machine bound (processor.at state target) goal) :
    Reaches machine (bound + 1) (processor.at state pc) goal :=
  .step ((processor.step_eq _ _ _ fits here.left).trans executes)
    (Tidy.orderly ⟨rfl, .inl rfl⟩ ..) after
    (Nat.lt_succ_self _)

/-- A branch that follows `before` instructions of its jump goes where the jump should. -/
theorem branchOffset_arrives (pc : UInt64) (before : Nat) (aligned : 4 ∣ distance.bytes) :
    pc + .ofNat (4 * before) + .ofInt (4 * branchOffset before distance) =
      distance.target pc (4 * (before + 1)) := by
  have := pc.toNat_lt
  cases distance <;>
    simp only [branchOffset, Distance.target, Distance.bytes, ← UInt64.toNat_inj, UInt64.ofInt,
      UInt64.toNat_add, UInt64.toNat_sub, UInt64.toNat_ofNat'] at aligned ⊢ <;> omega

theorem branchOffset_fits {before : Nat} (short : distance.bytes < maxDistance)
    (few : before ≤ 24 := by omega) : Reachable (branchOffset before distance) := by
  cases distance <;> simp only [Reachable, branchOffset, Distance.bytes, maxDistance] at short ⊢ <;>
    omega

theorem Branches.jump {guard : Guard} {taken env abstract code}
    (branches : Branches processor emitters allocation) (known : guard.taken abstract = some taken)
    (short : distance.bytes < maxDistance) (aligned : 4 ∣ distance.bytes)
    (represents : Represents allocation env abstract state)
    (is : code = emitters.jump guard distance)
    (here : Next (processor.at state pc) (processor.bytes code ++ [])) :
    Reaches machine code.length (processor.at state pc) (· = processor.at state
      (if taken then distance.target pc (4 * code.length) else pc + .ofNat (4 * code.length))) := by
  have first : pc + .ofInt (4 * branchOffset 0 distance) = distance.target pc 4 := by
    simpa using branchOffset_arrives pc 0 aligned
  cases guard with
  | always =>
    cases known; subst is
    exact processor.branches (branches.reach _ (branchOffset_fits short)).1 here
      (branches.branch ..)
      (.done (congrArg _ first))
  | when condition outcome =>
    obtain ⟨actual, decided, rfl⟩ := Option.map_eq_some_iff.1 known
    have conditional {outcome offset} near :=
      branches.branchIf state pc condition outcome offset _ near (represents.flags _ _ decided)
    simp only [Emitters.jump] at is
    split at is <;> subst is
    next near =>
      exact processor.branches (conditional near).1 here (conditional near).2
        (.done (by simp only [first, beq_iff_eq]; rfl))
    have := branches.range condition
    have ⟨fits, executes⟩ := @conditional (!outcome) 2 (by omega)
    rw [Processor.bytes, ← List.singleton_append, toBytes_append, List.append_assoc] at here
    refine processor.branches fits here executes ?_
    by_cases same : actual = outcome
    · rw [if_neg (by simp [same]), if_pos (by simp [same])]
      have here := processor.rest here (by simp [processor.aligned]) ⟨rfl, .inl rfl⟩
      rw [length_toBytes] at here
      exact processor.branches (branches.reach _ (branchOffset_fits short)).1 here
        (branches.branch ..)
        (.done (congrArg _ (branchOffset_arrives pc 1 aligned)))
    · rw [if_pos (Bool.eq_not_of_ne same), if_neg (by simp [same])]
      exact .done rfl

theorem Lengths.sizes (lengths : Lengths emitters)
    (branches : Branches processor emitters allocation) : Sizes machine emitters.backend := by
  have aligned := processor.aligned
  have ⟨masked, key, _, secret⟩ := lengths.secret
  have := lengths.barrier
  constructor <;> intros <;>
    simp only [Fits, aligned, Emitters.backend, Emitters.bytes, length_toBytes, List.length_append,
      secret, Emitters.call, List.length_cons, List.length_nil]
  case alignment => decide
  case landingPad => rcases branches.lands with ⟨size, _⟩ | ⟨size, _⟩ <;> simp [size]
  case link displacement => have ⟨_, _, _⟩ := branches.loader displacement; omega
  case prologue frame | epilogue frame => have := lengths.frame frame; omega
  case ret => split <;> simp <;> omega
  case op op => have := lengths.operation op; omega
  case jump guard distance => fun_cases Emitters.jump emitters guard distance <;> simp
  case call errand _ | callSteps errand _ => have := lengths.call errand; omega
  case probe size offset ticket | probeSteps size offset ticket =>
    have := lengths.probe size offset ticket; omega
  all_goals omega

/-- The back end keeps the contract. -/
theorem contract {link} (same : emitters.bytes = processor.bytes) (lengths : Lengths emitters)
    (branches : Branches processor emitters allocation)
    (computes : Computations processor emitters allocation link) :
    Contract machine emitters.backend allocation := by
  have keeps : processor.Keeps allocation := computes.keeps
  have whole {code} : machine.codeAlignment ∣ (processor.bytes code).length := by
    rw [processor.aligned, length_toBytes]; omega
  refine ⟨lengths.sizes branches, ?prologue, ?epilogue, ?ret, ?link, ?op, ?secret, ?jump, ?call,
    ?probe, ?recognise⟩ <;> try simp only [Emitters.backend, same]
  case prologue =>
    refine fun env _ _ =>
      keeps.enters (branches.lands.imp (.imp_right (· _)) fun ⟨size, steps⟩ => ?_)
      fun pc => (computes.prologue env pc).does
    exact ⟨List.ne_nil_of_length_eq_add_one size, by rw [size, processor.aligned]; decide,
      size ▸ steps _⟩
  case epilogue =>
    rintro _ _ _ _ rfl represents
    exact (computes.epilogue represents).does.leaves represents.landed
  case ret =>
    intro _ state _ landed here
    obtain ⟨address, executes, returned⟩ := branches.ret.2 state (machine.pc state + 4)
    have start := processor.at_self _ landed here.fits
    have jumped := processor.jumped state address
    rw [← start] at here
    conv => arg 3; rw [← start]
    exact (processor.branches (bound := 0) branches.ret.1 here executes (.done rfl)).mono
      (by simp; omega) fun _ is => is ▸ ⟨returned, jumped.result, jumped.memory⟩
  case link =>
    intro displacement state near landed here
    obtain ⟨offset, fits, bytes, goes⟩ := (branches.loader displacement).2.2 near
    have start := processor.at_self _ landed here.fits
    rw [← start, bytes, ← List.append_nil (processor.bytes _)] at here
    conv => arg 3; rw [← start]
    refine processor.branches fits here (branches.branch ..) (.done ⟨processor.jumped .., ?_⟩)
    rw [processor.pc_at, Machine.wrap, ← WordSize.add_wrap, ← Machine.wrap, ← Machine.wrap, goes]
    exact WordSize.add_wrap
  case op => exact fun _ _ _ _ _ has runs => keeps.performs (computes.operation has · runs |>.does)
  case secret =>
    intro _ masked key _ _
    rw [← toBytes_append]
    exact keeps.performs (computes.secret masked key · |>.does)
  case jump =>
    rintro _ _ _ _ _ state _ rfl known short aligned represents here
    have start := processor.at_self _ represents.landed here.fits
    rw [← start, ← List.append_nil (processor.bytes _)] at here
    conv => arg 3; rw [← start]
    rw [length_toBytes]
    exact (branches.jump known short (processor.aligned ▸ aligned) represents rfl here).mono
      (by omega)
      fun _ is => is ▸ ⟨keeps _ represents, processor.pc_at ..⟩
  case call =>
    intro _ request behind _ _ _ _ given has sized short aligned
    have := lengths.call (.of request)
    rw [Emitters.call, Processor.bytes, toBytes_append, toBytes_append]
    refine keeps.callsBack (back := emitters.afterCall.length)
      (computes.call · given has sized |>.does (Nat.le_refl _)) whole ?_ (by omega)
    intro _ now pc ready here
    have ⟨tidy, executes, returns⟩ := computes.branchAndLink now pc
      (branchOffset (emitters.beforeCall (.of request)).length (.behind behind))
    have arrives := branchOffset_arrives (distance := .behind behind)
      (pc - .ofNat (4 * (emitters.beforeCall (.of request)).length))
      (emitters.beforeCall (.of request)).length (processor.aligned ▸ aligned)
    rw [UInt64.sub_add_cancel] at arrives
    refine ⟨_, tidy, ?_, ?_,
      fun _ => (ready _ _).imp_right fun back _ answers => (back _ answers).does⟩
    · rw [processor.step_eq _ _ _ (branches.reach _ (branchOffset_fits (distance := .behind behind)
        short)).2 here, executes, arrives, length_toBytes, UInt64.ofNat_add, Distance.target]
      congr 2
      grind
    · have aligned := here.aligned
      rw [processor.pc_at, WordSize.dvd_wrap processor.alignment, processor.aligned] at aligned
      rw [length_toBytes]
      exact returns aligned
  case probe =>
    exact fun _ _ _ ticket _ _ _ _ given has short => ⟨ticket, Nat.mod_eq_of_lt short,
      keeps.performs (computes.probe · given has short |>.does (lengths.probe ..).2.1)⟩
  case recognise =>
    exact fun _ _ _ _ _ has short => keeps.performs (computes.recognise · has short |>.does)

end Surety.Jit.Fixed
