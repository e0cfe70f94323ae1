module

public import Surety.Jit.X86.RepresentsProof

/-! The code of each operation on the context, the cells or the packet does what it means. -/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute extend32 Width Convention)

variable {convention : Convention} {word : WordSize} {env : Env (machine convention)}
  {old : State} {concrete : Processor} {value offset cell : UInt32}
  {located : Option UInt32} {packet : Bpf.Packet} {size : Bpf.Size}

theorem address_place {base}
    (t : ∀ value, old.t = some value → concrete.registers .rsi = value.toUInt64)
    (finds : old.offset located = some offset) :
    concrete.address word (place base located).address =
      word.wrap (concrete.registers base.register + offset.toUInt64) := by
  cases located with
  | none => simp [-Base.register, place, Surety.X86.State.address, t _ finds]
  | some constant =>
    obtain ⟨rfl, _⟩ := State.offset_eq finds
    simp [-Base.register, place, Surety.X86.State.address,
      extend32_of_lt (value := constant) (by omega)]

theorem address_cell (represents : Represents (allocation convention) env old concrete)
    (inside : cell.toNat < env.world.cells) :
    concrete.address convention.word (cellPlace convention.word cell).address =
      env.frame + 4 * cell.toUInt64 := by
  have := env.cells_le; have := env.frame_bounds; have := Env.toNat_cell inside
  have sp : concrete.registers .rsp = _ := represents.sp
  have : convention.word.bytes * (borrowed convention.word).length ≤ 8 := by
    cases convention <;> decide
  rw [← env.wrap_stack (address := env.frame + _) (by omega)]
  simp only [cellPlace, Place.address, Surety.X86.State.address, Base.register, sp]
  generalize convention.word.bytes * _ = below at *
  have : extend32 (4 * cell + .ofNat below) = 4 * cell.toUInt64 + .ofNat below := by
    rw [extend32_of_lt (by simp; omega), ← UInt64.toNat_inj]; simp; omega
  rw [this]
  exact congrArg convention.word.wrap (by simp only [Option.map_none, Option.getD_none]; grind)

/-- What can be loaded is at an address that does not wrap around. -/
theorem load_wrap {address count raw}
    (represents : Represents (allocation convention) env old concrete)
    (loads : concrete.memory.load address count = some raw) (some' : 0 < count := by omega) :
    concrete.memory.load (convention.word.wrap address) count = some raw := by
  rwa [show convention.word.wrap address = address from
    represents.memory.intact.within.of_load (order := .little) loads]

/-- Reads a member of the context. -/
theorem read_member {displacement raw width}
    (represents : Represents (allocation convention) env old concrete)
    (loads : concrete.memory.load (env.context + displacement) (Width.bytes width) = some raw)
    {now : Processor} (same : now.memory = concrete.memory ∧
      now.registers .rdi = concrete.registers .rdi) :
    now.read convention.word width (.memory ⟨.rdi, none, displacement⟩) = some raw := by
  have context : concrete.registers .rdi = _ := represents.context
  simpa [Surety.X86.State.read, Surety.X86.State.address, same, context] using
    load_wrap represents loads (by cases width <;> decide)

theorem load_performs {target place}
    (loads : Represents (allocation convention) env old concrete →
      concrete.read convention.word .dword (.memory place.address) = some value.toUInt64) :
    Performs (allocation convention) env (0x8b :: Place.bytes (low target) place) old
      (old.clobber.set value target) concrete := by
  refine (encodes_load ..).plain.performs (by cases target <;> rfl) fun represents ⟨a, x, _⟩ => ?_
  simp only [List.foldlM, execute, loads represents]
  cases target <;> simp [Holds, Surety.X86.State.set, State.set, State.clobber, low, a, x]

theorem loadField_performs {target} (finds : old.offset located = some offset)
    (has : env.world.field offset = some value) : Performs (allocation convention) env
      (op convention.word (.loadField target located)) old
        (old.clobber.set value target) concrete :=
  load_performs fun represents => by
    have context : concrete.registers Base.rdi.register = _ := represents.context
    rw [Surety.X86.State.read, address_place represents.t finds, context]
    exact load_wrap (count := 4) represents (represents.memory.intact.field has)

theorem loadLength_performs {target} (has : env.world.packet = some packet) :
    Performs (allocation convention) env (op convention.word (.loadLength target)) old
      (old.clobber.set packet.length target) concrete :=
  load_performs fun represents => by
    have same : extend32 (.ofNat (2 * convention.word.bytes)) =
        .ofNat (2 * convention.word.bytes) := by
      cases convention <;> rfl
    exact read_member represents (same ▸ (represents.memory.intact.packet has).2.2.1) ⟨rfl, rfl⟩

theorem loadCell_performs {target} (inside : cell.toNat < env.world.cells)
    (has : old.cells cell = some value) : Performs (allocation convention) env
      (op convention.word (.loadCell target cell)) old (old.clobber.set value target) concrete :=
  load_performs fun represents => by
    rw [Surety.X86.State.read, address_cell represents inside]
    exact represents.memory.cell _ _ inside has

theorem storeCell_performs {source} (inside : cell.toNat < env.world.cells)
    (reads : old.get source = some value) :
    Performs (allocation convention) env (op convention.word (.storeCell source cell)) old
      { old.clobber with
        cells := fun other => if other = cell then some value else old.cells other }
      concrete := by
  refine Mover.Keeps.performs keeps fun represents => ?_
  obtain ⟨memory, stores, cells, below⟩ :=
    represents.memory.store inside (concrete.registers (low source).register)
  rw [← address_cell represents inside] at stores
  rw [show (concrete.registers (low source).register).toUInt32 = value from represents.get reads]
    at cells
  have ⟨untouched, stacked⟩ := represents.calleeSaved
  have kept := represents.memory.intact.keeps cells.intact
  have encodes :=
    encodes_store (word := convention.word) (low source) (cellPlace convention.word cell)
  refine (encodes.does (after := { concrete with memory })
    (fun _ => Option.map_eq_some_iff.mpr ⟨memory, stores, rfl⟩)
    ⟨rfl, .inr ⟨⟨_, kept⟩, fun address lower => below address ?_⟩⟩ ?_).mono (fun _ => id)
    encodes.length.1
  · have := stacked.depth
    exact Nat.lt_of_lt_of_le lower (Nat.le.intro this)
  · exact { represents with
      t := nofun, flags := nofun, memory := cells
      calleeSaved := ⟨untouched, stacked.congr kept.readable fun _ _ lower _ => below _ lower⟩ }

/-- The linear part's length has no upper half. -/
theorem load_linear (represents : Represents (allocation convention) env old concrete)
    (has : env.world.packet = some packet) :
    concrete.memory.load (env.context + .ofNat convention.word.bytes) 4 =
      some (.ofNat env.world.linear) := by
  have passes := env.packet _ has
  have context := represents.memory.intact.hasData passes.context
  have := passes.bounded.2
  simp only [Memory.hasData_append, Machine.length_bytes] at context
  refine Memory.HasData.load_bytesOf ?_ (by omega)
  cases convention
  · exact (Memory.hasData_append (first := bytesOf env.world.linear 4).mp context.1.2).1
  all_goals exact context.1.2

theorem probe_performs {ticket : UInt32} (has : env.world.packet = some packet)
    (finds : old.offset located = some offset) (short : ticket.toNat < 0x80) :
    ∃ a : UInt32, a.toNat % 0x80 = ticket.toNat ∧
      PerformsIn (allocation convention) env (backend convention).probeSteps
        (probe convention.word size located ticket) old (old.probed env.world size offset a)
        concrete := by
  have marked (rax : UInt64) :
      (rax / 0x100 * 0x100 + ticket.toUInt8.toUInt64).toUInt32.toNat % 0x80 = ticket.toNat := by
    have := congrArg UInt8.toNat (toUInt8_merge rax ticket.toUInt8)
    simp only [UInt64.toNat_toUInt8, UInt32.toNat_toUInt8, UInt64.toNat_toUInt32] at this ⊢
    omega
  -- Each form ends by comparing the length with the end of the load.
  have compares {now : Processor} {width right limit a}
      (reads : now.read convention.word width (.memory ⟨.rdi, none, .ofNat convention.word.bytes⟩) =
        some (.ofNat env.world.linear))
      (ends : now.read convention.word width right = some limit)
      (below : .ofNat env.world.linear < limit ↔ env.world.linear < offset.toNat + size.bytes)
      (held : now.get32 .rax = a ∧ now.get32 .rcx = old.x ∧ now.registers .rsi = offset.toUInt64) :
      ∃ final, [.binary .cmp width
        (.memory ⟨.rdi, none, .ofNat convention.word.bytes⟩) right].foldlM
        (execute convention.word) now = some final ∧
        Holds (old.probed env.world size offset a) final := by
    simp only [List.foldlM, execute, reads, ends]
    refine ⟨_, rfl, held.1, held.2.1, by rintro _ ⟨⟩; exact held.2.2, fun _ _ known => ?_⟩
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp known
    simp [flag, condition, Surety.X86.Condition.holds, Surety.X86.BinaryOp.apply, below,
      ← Nat.not_le]
  have mark {word} : Encodes word [0xb0, ticket.toUInt8] (.movAl ticket.toUInt8) :=
    { decodes _ := rfl }
  have compare : Encodes convention.word
      (wide convention.word [0x39, 0x57, .ofNat convention.word.bytes])
      (.binary .cmp (widthOf convention.word) (.memory ⟨.rdi, none, .ofNat convention.word.bytes⟩)
        (.register .rdx)) := by cases convention <;> exact ⟨fun _ => rfl, by decide⟩
  have sum (word) : Encodes word (wide word (endOfLoad size))
      (.lea (widthOf word) .rdx ⟨.rsi, none, .ofNat size.bytes⟩) := by
    cases word <;> cases size <;> exact ⟨fun _ => rfl, by decide⟩
  have := size.bytes_bounds; have := offset.toNat_lt; have small := (env.packet _ has).bounded.2
  cases located with
  | some constant =>
    obtain ⟨rfl, _⟩ := State.offset_eq finds
    refine ⟨_, marked (concrete.registers .rax), ((encodes_movConstant .esi constant).plain.append
      (mark.plain.append (encodes_compareLinear _).plain)).performsIn rfl (fun represents
        ⟨_, x, _⟩ =>
        compares (read_member represents (load_linear represents has) ⟨rfl, rfl⟩) rfl ?_
          ⟨rfl, x, by simp [Surety.X86.State.set, Width.truncate]⟩)
      (show 3 ≤ _ by cases convention <;> decide)⟩
    simp [Width.truncate, UInt64.lt_iff_toNat_lt]
    omega
  | none =>
    have linear (represents : Represents (allocation convention) env old concrete) {now} :=
      read_member (width := widthOf convention.word) (displacement := .ofNat convention.word.bytes)
        (raw := .ofNat env.world.linear) (now := now) represents
        (by rw [bytes_widthOf]; exact (represents.memory.intact.packet has).2.1)
    by_cases long : convention = .amd64
    · subst long
      refine ⟨_, marked (concrete.registers .rax),
        (mark.plain.append ((sum _).plain.append compare.plain)).performsIn rfl
        (fun represents ⟨_, x, t, _⟩ =>
          compares (linear represents ⟨rfl, rfl⟩) rfl ?_ ⟨rfl, x, t _ finds⟩) (Nat.le_refl _)⟩
      simp [Convention.word, Width.truncate, Surety.X86.State.set, Surety.X86.State.address,
        UInt64.lt_iff_toNat_lt, t _ finds]
      omega
    have narrow : convention.word = .bits32 := by cases convention <;> first | rfl | contradiction
    rw [narrow] at compare
    have assembles :=
      ((encodes_mov .eax .esi).plain.append ((encodes_shiftConstant .shr 31).plain.append
      ((Encodes.plain (bytes := [0xf7, 0xd8]) (decoded := .neg .rax) { decodes _ := rfl }).append
        ((sum .bits32).plain.append (encodes_arithmetic .or .edx .eax).plain)))).append
      (mark.plain.append compare.plain)
    refine ⟨_, marked (-(offset >>> 31)).toUInt64,
      Assembles.performsIn (by rw [narrow]; exact assembles)
      rfl (fun represents ⟨_, x, t, _⟩ => ?_) (by simp [backend, narrow])⟩
    have linear := @linear represents
    have inside := saturated_le (offset := offset) (linear := .ofNat env.world.linear) size
      (by simp; omega)
    rw [narrow] at linear compares ⊢
    refine compares (linear ⟨rfl, rfl⟩)
      (limit := (offset + .ofNat size.bytes ||| -(offset >>> 31)).toUInt64)
      ?_ ?_ ⟨?_, x, t _ finds⟩
    · simp [Surety.X86.State.read, Surety.X86.State.set, Surety.X86.State.compute32,
        Surety.X86.State.get32, Surety.X86.State.address, Width.truncate,
        t _ finds, -UInt64.toUInt64_toUInt32, -UInt32.toUInt64_add, -UInt32.toUInt64_neg,
        -UInt32.toUInt64_shiftRight]
    · simp only [UInt64.lt_iff_toNat_lt, UInt32.le_iff_toNat_le, UInt32.toNat_toUInt64,
        UInt32.toNat_ofNat', UInt64.toNat_ofNat'] at inside ⊢
      omega
    · simp [Surety.X86.State.set, Surety.X86.State.compute32, Surety.X86.State.get32,
        Width.truncate, t _ finds, -UInt32.toUInt64_neg, -UInt32.toUInt64_shiftRight]

theorem loadBigEndian_spec (word) (source : Place) (size : Bpf.Size) :
    ∃ instructions, Assembles word (loadBigEndian source size) instructions ∧
      ∀ {concrete : Processor} {raw value},
        concrete.memory.load (concrete.address word source.address) size.bytes = some raw →
        Swapped raw value size → ∃ final, instructions.foldlM (execute word) concrete = some final ∧
          final.get32 .rax = value ∧ final.registers .rcx = concrete.registers .rcx := by
  cases size
  case byte =>
    refine ⟨_, (encodes_loadByte ..).plain, ?_⟩
    rintro concrete _ _ (loads : Memory.load _ _ 1 = _) ⟨_, rfl, rfl⟩
    simp only [List.foldlM, execute, loads]
    exact ⟨_, rfl, by simp [Surety.X86.State.get32, Surety.X86.State.set], rfl⟩
  case half =>
    refine ⟨_, (encodes_loadHalf ..).plain.append
      (Encodes.plain (decoded := .swapAx) { decodes _ := rfl }), ?_⟩
    rintro concrete _ _ (loads : Memory.load _ _ 2 = _) ⟨b₀, b₁, rfl, rfl⟩
    have upper : (littleEndian b₀ b₁ 0 0).toUInt64 / 0x10000 = 0 := by
      have := b₀.toNat_lt; have := b₁.toNat_lt
      rw [← UInt64.toNat_inj]; simp [toNat_littleEndian]; omega
    simp only [List.cons_append, List.nil_append, List.foldlM, execute, loads]
    exact ⟨_, rfl, by
      simp [Surety.X86.State.get32, Surety.X86.State.set, upper, byteOf_littleEndian b₀ b₁ 0 0],
        rfl⟩
  case word =>
    refine ⟨_, (encodes_load ..).plain.append
      (Encodes.plain (decoded := .bswapEax) { decodes _ := rfl }), ?_⟩
    rintro concrete _ _ (loads : Memory.load _ _ 4 = _) ⟨b₀, b₁, b₂, b₃, rfl, rfl⟩
    simp only [List.cons_append, List.nil_append, List.foldlM, execute, Surety.X86.State.read,
      Width.bytes, loads]
    exact ⟨_, rfl, by
      simp [Surety.X86.State.get32, Surety.X86.State.set, byteOf_littleEndian b₀ b₁ b₂ b₃], rfl⟩

theorem loadLinear_performs (has : env.world.packet = some packet)
    (finds : old.offset located = some offset)
    (inside : offset.toNat + size.bytes ≤ env.world.linear)
    (reads : Bpf.readBigEndian packet.bytes size offset.toNat = some value) :
    Performs (allocation convention) env (op convention.word (.loadLinear size located)) old
      (old.clobber.set value .a) concrete := by
  have pointer : Encodes convention.word (wide convention.word [0x8b, 0x07])
      (.mov (widthOf convention.word) .rax (.memory ⟨.rdi, none, 0⟩)) := by
    cases convention <;> exact ⟨fun _ => rfl, by decide⟩
  obtain ⟨_, assembles, swaps⟩ := loadBigEndian_spec convention.word (place .rax located) size
  refine (pointer.plain.append assembles).performs rfl fun represents ⟨_, x, t, _⟩ => ?_
  have data := read_member (width := widthOf convention.word) (displacement := 0) represents
    (by rw [bytes_widthOf, UInt64.add_zero]; exact (represents.memory.intact.packet has).1)
      ⟨rfl, rfl⟩
  obtain ⟨raw, loads, swapped⟩ := represents.memory.intact.linear has inside reads
  obtain ⟨final, executes, a, same⟩ :=
    swaps (concrete := concrete.set .rax (convention.word.wrap env.data)) (by
      rw [address_place (by exact t) finds]
      simpa [Surety.X86.State.set] using load_wrap represents loads size.bytes_bounds.1) swapped
  refine ⟨final, ?_, a, same ▸ x, nofun, nofun⟩
  simp only [List.cons_append, List.foldlM_cons, execute, data]
  exact executes

end Surety.Jit.X86
