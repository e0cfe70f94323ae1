module

public import Surety.Jit.Risc.RunProof

/-! How a state of such a processor stands for a filter's, and what its memory then holds. -/

@[expose] public section

namespace Surety.Risc

open Jit (Env Condition frameSize)

/-- Where a back end keeps a filter's state. -/
structure Homes (design : Design) where
  /-- The register for each of A, X and T. -/
  register : Jit.Register → Nat
  /-- The one for the address of the context. -/
  context : Nat
  /-- Those that operations may change. -/
  scratch : List Nat
  /-- What the flags say of each condition. -/
  flag : design.Flags → Condition → Option Bool
  /-- Operations change nothing that must last. -/
  lasting : ∀ r ∈ context :: design.sp :: design.link :: design.preserved, r ∉ scratch
  /-- A is where the result goes. -/
  first : design.arguments[0]? = some (register .a)
  /-- The link register has no other use. -/
  linked : design.link ∉ design.sp :: design.reserved :: (design.arguments ++ design.preserved)
  /-- What the convention puts below the cells keeps the stack aligned. -/
  overhead : design.overhead % 16 = 0

variable {design : Design} (homes : Homes design)

/-- How far a frame of so many bytes of cells moves the stack pointer. -/
def Design.depth (design : Design) (frame : Nat) : Nat :=
  if frame = 0 then 0 else frame + design.overhead

/-- The same homes. -/
abbrev Homes.allocation : Jit.Allocation design.machine where
  register s register := (s.registers (homes.register register)).toUInt64
  context s := (s.registers homes.context).toUInt64
  link s := (s.registers design.link).toUInt64
  flag s := homes.flag s.flags
  sp env := (env.entry.registers design.sp - .ofNat
    (design.depth (frameSize env.world.cells))).toUInt64

/-- The machine state stands for the filter's. -/
abbrev Represents (env : Env design.machine) (state : Jit.State) (s : State design.Flags) : Prop :=
  Jit.Represents homes.allocation env state s

/-- The processor's registers and flags hold the filter's. -/
def Homes.Hold (state : Jit.State) (s : State design.Flags) : Prop :=
  s.registers (homes.register .a) = state.a ∧ s.registers (homes.register .x) = state.x ∧
    (∀ value, state.t = some value → s.registers (homes.register .t) = value) ∧
    ∀ condition outcome, state.flags condition = some outcome →
      homes.flag s.flags condition = some outcome

/-- They hold `new` in state `final`, and nothing else has changed since `s`. -/
def Homes.Give (s : State design.Flags) (new : Jit.State) (final : State design.Flags) : Prop :=
  final.memory = s.memory ∧ (∀ r, r ∉ homes.scratch → final.registers r = s.registers r) ∧
    homes.Hold new final

variable {homes} {coding : Coding design} {env : Env design.machine} {state new : Jit.State}
  {s final : State design.Flags} {value offset cell : UInt32} {packet : Bpf.Packet}

theorem Homes.keeps : coding.processor.Keeps homes.allocation :=
  fun _ rep => { rep with }

/-- After the prologue. -/
theorem Homes.entered
    (context : final.registers homes.context = env.entry.registers (homes.register .a))
    (sp : final.registers design.sp =
      env.entry.registers design.sp - .ofNat (design.depth (frameSize env.world.cells)))
    (same : ∀ r ∈ design.link :: design.preserved, final.registers r = env.entry.registers r)
    (memory : env.Stores (fun _ => none) final.memory) :
    ∃ a x, Represents homes env { a, x } final :=
  ⟨_, _, rfl, rfl, nofun, nofun, by simp [Env.context, Design.argument, homes.first, context],
    congrArg UInt32.toUInt64 (same _ (.head _)), congrArg UInt32.toUInt64 sp,
    List.map_congr_left fun _ member => same _ (.tail _ member), rfl, memory⟩

namespace Represents

theorem holds (rep : Represents homes env state s) : homes.Hold state s :=
  ⟨by simpa using rep.a, by simpa using rep.x, fun _ has => UInt32.toUInt64_inj.mp (rep.t _ has),
    rep.flags⟩

theorem get {register} (rep : Represents homes env state s)
    (has : state.get register = some value) :
    s.registers (homes.register register) = value := by simpa using Jit.Represents.get rep has

theorem restore (rep : Represents homes env state s) (holds : homes.Hold new final)
    (kept : ∀ r ∈ homes.context :: design.sp :: design.link :: design.preserved,
      final.registers r = s.registers r) (memory : env.Stores new.cells final.memory) :
    Represents homes env new final := by
  obtain ⟨a, x, t, flags⟩ := holds
  simp only [List.forall_mem_cons] at kept
  obtain ⟨context, sp, link, preserved⟩ := kept
  exact ⟨by simpa, by simpa, fun _ has => congrArg UInt32.toUInt64 (t _ has), flags,
    (congrArg UInt32.toUInt64 context).trans rep.context,
    (congrArg UInt32.toUInt64 link).trans rep.link,
    (congrArg UInt32.toUInt64 sp).trans rep.sp,
    (List.map_congr_left preserved).trans rep.calleeSaved, rfl, memory⟩

theorem update (rep : Represents homes env state s) (cells : new.cells = state.cells)
    (gives : homes.Give s new final) : Represents homes env new final :=
  rep.restore gives.2.2 (fun _ member => gives.2.1 _ (homes.lasting _ member))
    (cells ▸ gives.1 ▸ rep.memory)

/-- Code that changes only flags and scratch registers. -/
theorem computes {code} (rep : Represents homes env state s) (cells : new.cells = state.cells)
    (computes : homes.Hold state s → coding.processor.Computes code s (homes.Give s new)) :
    coding.processor.Computes code s (Represents homes env new) :=
  (computes rep.holds).mono fun _ => rep.update cells

theorem sp_eq (rep : Represents homes env state s) : s.registers design.sp =
    env.entry.registers design.sp - .ofNat (design.depth (frameSize env.world.cells)) :=
  UInt32.toUInt64_inj.mp rep.sp

/-- The numbers that place the stack pointer. -/
theorem sp_bounds (rep : Represents homes env state s) :
    (s.registers design.sp).toNat + design.depth (frameSize env.world.cells) =
      (env.entry.registers design.sp).toNat := by
  have := env.frame_bounds; have := (env.entry.registers design.sp).toNat_lt
  have : design.depth
      (frameSize env.world.cells) ≤ frameSize env.world.cells + design.overhead := by
    unfold Design.depth; split <;> omega
  simp only [rep.sp_eq, UInt32.toNat_sub, UInt32.toNat_ofNat', UInt32.toNat_toUInt64] at *
  omega

/-- After the epilogue. -/
theorem leaves (rep : Represents homes env state s) (memory : final.memory = s.memory)
    (sp : final.registers design.sp =
      s.registers design.sp + .ofNat (design.depth (frameSize env.world.cells)))
    (same : ∀ r ∈ homes.register .a :: design.link :: design.preserved,
      final.registers r = s.registers r) : Jit.Leaves env state.a final := by
  simp only [List.forall_mem_cons] at same
  obtain ⟨a, link, preserved⟩ := same
  refine ⟨⟨?_, ?_, (List.map_congr_left preserved).trans rep.calleeSaved, rfl⟩, ?_, ?_⟩
  · simp only [link, UInt32.toUInt64_inj.mp rep.link]
  · simp only [sp, rep.sp_eq, UInt32.sub_add_cancel]
  · simp [Design.argument, homes.first, a, rep.holds.1]
  · simpa only [memory] using rep.memory.intact

/-- What can be loaded is at an address of 32 bits. -/
theorem load {address raw count} (rep : Represents homes env state s)
    (loads : s.memory.loadIn design.order address count = some raw)
    (some' : 0 < count := by omega) :
    s.memory.load32 design.order address.toUInt32 count = some raw.toUInt32 := by
  rw [Memory.load32, show address.toUInt32.toUInt64 = address from
    rep.memory.intact.within.of_load loads, loads]
  rfl

theorem context_eq (rep : Represents homes env state s) :
    env.context = (s.registers homes.context).toUInt64 := rep.context.symm

theorem field (rep : Represents homes env state s) (has : env.world.field offset = some value) :
    s.memory.load32 design.order (s.registers homes.context + offset) 4 = some value := by
  simpa [rep.context_eq] using rep.load (rep.memory.intact.field has)

/-- The members of `struct packet_context`. -/
theorem members (rep : Represents homes env state s) (has : env.world.packet = some packet) :
    s.memory.load32 design.order (s.registers homes.context) 4 = some env.data.toUInt32 ∧
      s.memory.load32 design.order (s.registers homes.context + 8) 4 = some packet.length ∧
      ∃ linear, s.memory.load32 design.order (s.registers homes.context + 4) 4 = some linear ∧
        linear.toNat = env.world.linear ∧ linear.toNat ≤ 0x80000000 := by
  have ⟨data, linear, length, small⟩ := rep.memory.intact.packet has
  exact ⟨by simpa [rep.context_eq] using rep.load (count := 4) data,
    by simpa [rep.context_eq, WordSize.bytes] using rep.load length, .ofNat env.world.linear,
    by simpa [rep.context_eq, WordSize.bytes] using rep.load (count := 4) linear, by simp; omega⟩

/-- Bytes of the linear part, which a big-endian processor need not turn round. -/
theorem linear {size} (rep : Represents homes env state s) (has : env.world.packet = some packet)
    (inside : offset.toNat + size.bytes ≤ env.world.linear)
    (reads : Bpf.readBigEndian packet.bytes size offset.toNat = some value) :
    ∃ raw, Jit.Swapped raw value size ∧
      s.memory.load32 design.order (env.data.toUInt32 + offset) size.bytes =
        some (if design.order = .big then value else raw.toUInt32) := by
  obtain ⟨raw, loads, swapped⟩ := rep.memory.intact.linear has inside reads
  have loads : s.memory.loadIn design.order (env.data + offset.toUInt64) size.bytes =
      some (if design.order = .big then value.toUInt64 else raw) := by
    cases design.order
    · exact loads
    · exact Option.map_eq_some_iff.mpr ⟨_, loads, swapped.reverse⟩
  exact ⟨raw, swapped,
    by simpa [apply_ite UInt64.toUInt32] using rep.load loads size.bytes_bounds.1⟩

theorem cell_address (rep : Represents homes env state s) (inside : cell.toNat < env.world.cells) :
    (s.registers design.sp + .ofNat (design.overhead + 4 * cell.toNat)).toUInt64 =
      env.frame + 4 * cell.toUInt64 ∧ (s.registers design.sp).toNat ≤ env.frame.toNat := by
  have := env.frame_bounds; have := Env.toNat_cell inside; have sp := rep.sp_bounds
  have := (env.entry.registers design.sp).toNat_lt
  rw [Design.depth, if_neg (by omega)] at sp
  rw [← UInt64.toNat_inj]
  simp only [UInt32.toNat_toUInt64, UInt32.toNat_add, UInt32.toNat_ofNat'] at *
  omega

theorem loadCell (rep : Represents homes env state s) (inside : cell.toNat < env.world.cells)
    (has : state.cells cell = some value) : s.memory.load32 design.order
      (s.registers design.sp + .ofNat (design.overhead + 4 * cell.toNat)) 4 = some value := by
  rw [Memory.load32, (rep.cell_address inside).1, show s.memory.loadIn .. = _ from
    rep.memory.cell _ _ inside has]
  simp

theorem storeCell {source instruction} (rep : Represents homes env state s)
    (inside : cell.toNat < env.world.cells) (has : state.get source = some value)
    (fits : coding.Encodable instruction) (straight : coding.isBranch instruction = false)
    (executes : design.execute s instruction = s.store design.order
      (s.registers design.sp + .ofNat (design.overhead + 4 * cell.toNat))
      (s.registers (homes.register source))) :
    coding.processor.Computes [instruction] s (Represents homes env { state.clobber with
      cells := fun other => if other = cell then some value else state.cells other }) := by
  obtain ⟨memory, stores, cells, below⟩ := rep.memory.store inside value.toUInt64
  have ⟨address, lower⟩ := rep.cell_address inside
  rw [UInt32.toUInt32_toUInt64] at cells
  refine ⟨fits, straight, { s with memory }, executes.trans ?_,
    ⟨rfl, .inr ⟨⟨_, rep.memory.intact.keeps cells.intact⟩, fun _ less =>
      below _ (Nat.lt_of_lt_of_le less lower)⟩⟩, { rep with t := nofun, flags := nofun, memory :=
        cells }⟩
  rw [State.store, Memory.store32, address, rep.get has]
  exact congrArg (Option.map _) stores

end Represents

end Surety.Risc
