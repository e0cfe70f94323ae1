module

public import Surety.Jit.Arm64.ArithmeticProof

/-! Loads, stores, and then every operation. -/

public section

namespace Surety.Arm64

variable {env : Jit.Env machine} {state after : Jit.State} {s : State} {size : Bpf.Size}
  {offset : Option UInt32} {position value : UInt32} {raw : UInt64} {post : State → Prop}
  {d n : Register}

theorem pow_scaleOf : 2 ^ (scaleOf size).val = size.bytes := by cases size <;> rfl

theorem base_eq (other : n ≠ 31) : s.base n = some (s.registers n) := by simp [State.base, other]

theorem Represents.base (rep : Represents env state s) : s.base sp = some env.frame := by
  have : s.registers 31 = env.frame := rep.sp
  simp [State.base, State.sp, this, frame_aligned]

theorem computes_loadAt (rep : Represents env state s) (has : state.offset offset = some position)
    (loads : s.memory.load (s.registers n + position.toUInt64) size.bytes = some raw)
    (after : ∀ s, Represents env state s → post (s.set d raw)) (free : d ≠ 18)
    (other : n ≠ 31 := by decide) : Computes (loadAt size d n offset) s post := by
  cases offset with
  | none =>
    refine .set ?_ free (after s rep)
    have : s.get32 regT = position := rep.get (register := .t) has
    simp [execute, base_eq other, State.transfer, pow_scaleOf, this, loads]
  | some value =>
    obtain ⟨rfl, small⟩ := Jit.State.offset_eq has
    simp only [loadAt]
    split
    next aligned =>
      refine .set ?_ free (after s rep) (Nat.lt_of_le_of_lt (Nat.div_le_self ..) (by omega))
      simp only [execute, pow_scaleOf, Nat.div_mul_cancel (Nat.dvd_of_mod_eq_zero aligned)]
      simp [base_eq other, State.transfer, loads]
    split
    next near =>
      exact .set (by simp [execute, base_eq other, State.transfer, pow_scaleOf, loads]) free
        (after s rep) near
    refine .set (d := spare) (value := s.registers n + value.toUInt64) ?_ (by decide)
      (.set ?_ free (after _ (rep.spare _)) (Nat.zero_lt_succ _)) (Nat.lt_trans small (by decide))
    · simp [execute, AddOp.apply, Width.truncate, State.setResult, State.set]
    · simp [execute, base_eq, State.transfer, pow_scaleOf, loads]

theorem computes_swapBytes (rep : Represents env state s) (swapped : Jit.Swapped raw value size) :
    Computes (swapBytes size) (s.set regA raw) (Represents env (state.set value .a)) := by
  have read (word : UInt32) : (s.set regA word.toUInt64).get32 regA = word := by
    simp [State.get32, State.get]
  cases size
  case byte =>
    obtain ⟨byte, rfl, rfl⟩ := swapped
    exact byte.toUInt64_toUInt32 ▸ rep.set .a byte.toUInt32
  case half =>
    obtain ⟨_, _, rfl, rfl⟩ := swapped
    exact (rep.set .a _).writes .a <| by
      simp only [execute, State.set32, allocate, read, Jit.byteOf_littleEndian]
  case word =>
    obtain ⟨_, _, _, _, rfl, rfl⟩ := swapped
    exact (rep.set .a _).writes .a <| by
      simp only [execute, State.set32, allocate, read, Jit.byteOf_littleEndian]

/-- Loads a 64-bit member of the context into the spare register. -/
theorem computes_member {index rest} (rep : Represents env state s)
    (loads : s.memory.load (env.context + .ofNat (index * 8)) 8 = some raw)
    (after : Computes rest (s.set spare raw) post) (fits : index < 0x1000 := by decide) :
    Computes (.access .load 3 spare regContext index :: rest) s post := by
  have context : s.registers regContext = env.context := rep.context
  refine .set ?_ (by decide) after fits
  rw [execute, base_eq (by decide), context]
  exact congrArg (Option.map _) loads

theorem computes_checkBounds {packet} (rep : Represents env state s)
    (given : env.world.packet = some packet) (has : state.offset offset = some position) :
    Computes (checkBounds size offset) s
      (Represents env (state.decide .ge (position.toNat + size.bytes ≤ env.world.linear))) := by
  have ⟨_, loads, _, _⟩ := rep.memory.intact.packet given
  have := size.bytes_bounds; have := position.toNat_lt
  have loaded := rep.spare (r := spare) (.ofNat env.world.linear)
  cases offset with
  | some value =>
    obtain ⟨rfl, small⟩ := Jit.State.offset_eq has
    refine computes_member rep loads <|
      .result rfl (by decide) (loaded.decide ?_) (by simp only [Instruction.Encodable]; omega)
    simp [flag, Width.truncate, UInt64.le_iff_toNat_le]
    omega
  | none =>
    have t : s.registers regT = position.toUInt64 := rep.t _ has
    refine computes_member rep loads <|
      .set (d := spare') (value := position.toUInt64 + .ofNat size.bytes) ?_ (by decide)
      (.result rfl (by decide) ((loaded.spare (r := spare') _).decide ?_))
      (by simp only [Instruction.Encodable]; omega)
    · simp [execute, AddOp.apply, Width.truncate, State.setResult, t]; rfl
    simp [flag, Width.truncate, UInt64.le_iff_toNat_le, State.get]
    omega

theorem computes_probe {packet} {ticket : UInt32} (rep : Represents env state s)
    (given : env.world.packet = some packet) (has : state.offset offset = some position)
    (short : ticket.toNat < 0x80) : Computes (probe size offset ticket) s
      (Represents env (state.probed env.world size position ticket)) := by
  have checked {s} (rep : Represents env (state.set position .t) s) :
      Computes (.moveWide .movz regA ticket.toNat false :: checkBounds size offset) s
        (Represents env (state.probed env.world size position ticket)) :=
    .set (d := regA) (value := ticket.toUInt64) (by simp [execute, State.set32]) (by decide)
      (computes_checkBounds (rep.set .a ticket) given
        (by cases offset <;> first | rfl | exact has)) (Nat.lt_trans short (by decide))
  cases offset with
  | none => exact checked { rep with t := by rintro _ ⟨⟩; exact rep.t _ has, flags := nofun }
  | some value =>
    obtain ⟨rfl, small⟩ := Jit.State.offset_eq has
    exact .set (d := regT) (value := value.toUInt64) (by simp [execute, State.set32]) (by decide)
      (checked (rep.set .t value)) (Nat.lt_trans small (by decide))

theorem computes_recognise {ticket held : UInt32} (rep : Represents env state s)
    (has : state.t = some held) (short : ticket.toNat < 0x80) :
    Computes [.addImmediate .w .subs zr regT ticket.toNat false] s
      (Represents env (state.decide .eq (held == ticket))) := by
  have t : s.registers regT = held.toUInt64 := rep.t _ has
  refine .result rfl (by decide) (rep.decide ?_) (Nat.lt_trans short (by decide))
  have := held.toNat_lt
  rw [Bool.eq_iff_iff]
  simp [flag, Width.truncate, t, ← UInt64.toNat_inj, ← UInt32.toNat_inj, UInt64.toNat_sub]
  omega

theorem cell_address (cell : UInt32) :
    UInt64.ofNat (cell.toNat * 2 ^ (2 : Fin 4).val) = 4 * cell.toUInt64 := by
  simp [UInt64.mul_comm]

theorem computes_operation {op : Jit.Op} (rep : Represents env state s)
    (runs : op.run env.world state = some after) :
    Computes (operation op) s (Represents env after) := by
  have := env.cells_le
  cases op <;>
    simp only [Jit.Op.run, Option.map_eq_some_iff, Option.bind_eq_some_iff, Option.some.injEq,
      Option.ite_none_right_eq_some, Option.ite_none_left_eq_some] at runs
  case move target source =>
    obtain ⟨value, has, rfl⟩ := runs
    cases source with
    | constant => cases has; exact computes_loadConstant (allocate_lt _) (rep.set ..)
    | register source =>
      refine .result rfl allocate_ne_18 (rep.result target ?_)
      simp only [LogicOp.apply, ← rep.get has, show s.get zr = 0 from rfl, UInt64.zero_or]; rfl
  case alu op source =>
    obtain ⟨value, has, allowed, rfl⟩ := runs
    exact (computes_arithmetic rep has (by grind)).mono fun _ rep =>
      { rep with t := nofun }
  case neg =>
    subst runs
    refine .result rfl (by decide) (rep.clobber.result .a ?_)
    simp only [AddOp.apply, Width.truncate, ← rep.getA, show s.get zr = 0 from rfl, State.get32,
      UInt64.toUInt32_sub, UInt32.toUInt32_toUInt64, UInt64.toUInt32_ofNat, UInt32.zero_sub]
  case index source =>
    obtain ⟨value, has, rfl⟩ := runs
    refine computes_addOperand (register := .x) rep rfl has (by decide)
      (fun _ _ rep => rep.result .t ?_) (fun _ => rep.result .t ?_) <;>
      simp only [AddOp.apply, Width.truncate, UInt64.toUInt32_add, UInt64.toUInt32_sub,
        UInt32.toUInt32_toUInt64, UInt32.sub_neg]
  case compare => obtain ⟨_, has, rfl⟩ := runs; exact computes_compare rep has
  case either => obtain ⟨⟨_, small, near⟩, rfl⟩ := runs; exact computes_either rep small near
  case test => obtain ⟨_, has, rfl⟩ := runs; exact computes_test rep has
  case loadField target offset =>
    obtain ⟨position, has, _, value, holds, rfl⟩ := runs
    have context : s.registers regContext = env.context := rep.context
    exact computes_loadAt rep has (context ▸ rep.memory.intact.field holds)
      (fun _ rep => rep.clobber.set target value) allocate_ne_18
  case loadLength target =>
    obtain ⟨_, given, rfl⟩ := runs
    have context : s.registers regContext = env.context := rep.context
    exact computes_loadAt (size := .word) (offset := some 16) (n := regContext) (position := 16) rep
      rfl (by rw [context]; exact (rep.memory.intact.packet given).2.2.1)
      (fun _ rep => rep.clobber.set target _) allocate_ne_18
  case loadCell target cell =>
    obtain ⟨inside, value, holds, rfl⟩ := runs
    refine rep.clobber.writes target ?_ (by simp only [Instruction.Encodable]; omega)
    rw [execute, rep.base, cell_address]
    exact congrArg (Option.map _) (rep.memory.cell _ _ inside holds)
  case storeCell source cell =>
    obtain ⟨value, has, inside, rfl⟩ := runs
    obtain ⟨memory, stores, holds, below⟩ := rep.memory.store inside (s.get (allocate source))
    refine ⟨by simp only [Instruction.Encodable]; omega, rfl, { s with memory }, ?_,
      ⟨rfl, .inr ⟨?_,
      fun address h => below address (Nat.lt_of_lt_of_eq h (congrArg UInt64.toNat rep.sp))⟩⟩,
      { rep.clobber with memory := rep.get has ▸ holds }⟩
    · dsimp only
      rw [execute, rep.base, cell_address]
      exact congrArg (Option.map _) stores
    · exact ⟨_, rep.memory.intact.keeps holds.intact⟩
  case loadLinear size offset =>
    obtain ⟨_, given, _, has, inside, value, reads, rfl⟩ := runs
    have ⟨raw, loads, swapped⟩ := rep.memory.intact.linear given inside reads
    refine computes_member rep (raw := env.data) ?_ <| .append <| computes_loadAt (rep.spare _) has
      (by simpa using loads) (fun _ rep => computes_swapBytes rep.clobber swapped) (by decide)
    exact (UInt64.add_zero _).symm ▸ (rep.memory.intact.packet given).1

end Surety.Arm64
