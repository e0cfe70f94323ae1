module

public import Surety.Jit.X86.RepresentsProof

/-!
A call of the callback follows the calling convention, and keeps X, the context and the cells.
-/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute extend32 Convention Width)
open Native

variable {convention : Convention} {env : Env (machine convention)} {concrete now : Processor}
  {old : State} {packet : Bpf.Packet} {asked : Request} {offset : UInt32}

theorem wrap_context (env : Env (machine convention)) :
    convention.word.wrap env.context = env.context := WordSize.wrap_wrap

theorem request_spec (word : WordSize) (asked : Request) :
    ∃ instructions, Assembles word (request word (.of asked)) instructions ∧
      instructions.length ≤ 2 ∧ ∀ concrete : Processor,
        (∀ size, asked = .bytes size → (concrete.get32 .rax).toNat % 8 = size.bytes) →
        ∃ final, instructions.foldlM (execute word) concrete = some final ∧
          (final.registers .rdx).toUInt8 = asked.code ∧
          final.registers .rsi = concrete.registers .rsi ∧
          final.registers .rcx = concrete.registers .rcx ∧
          final.registers .rax = concrete.registers .rax ∧
          (asked = .ancillary → word = .bits64 → final.get32 .r8 = concrete.get32 .rax) := by
  cases asked with
  | bytes size =>
    have mask : Encodes word [0x83, 0xe2,
        7] (.binary .and .dword (.register .rdx) (.immediate 7)) :=
      { decodes _ := rfl }
    rw [show request word (.of (.bytes size)) = mov .edx .eax ++
      [0x83, 0xe2, 7] by cases word <;> rfl]
    refine ⟨_, (encodes_mov .edx .eax).plain.append mask.plain, Nat.le_refl _, fun concrete sized =>
      ⟨_, rfl, ?_, rfl, rfl, rfl, nofun⟩⟩
    simp [← and_size (sized _ rfl), Surety.X86.State.set, Surety.X86.State.get32,
      Width.truncate, -UInt64.toUInt64_toUInt32]
  | ancillary =>
    have size : Encodes word [0xb2, 0] (.movDl 0) := { decodes _ := rfl }
    cases word
    · exact ⟨_, size.plain, by decide, fun _ _ => ⟨_, rfl, toUInt8_merge .., rfl, rfl, rfl, nofun⟩⟩
    have a : Encodes .bits64 [0x44, 0x8b, 0xc0] (.mov .dword .r8 (.register .rax)) :=
      { decodes _ := rfl }
    exact ⟨_, a.plain.append size.plain, Nat.le_refl _, fun _ _ =>
      ⟨_, rfl, toUInt8_merge .., rfl, rfl, rfl, fun _ _ => UInt32.toUInt32_toUInt64 _⟩⟩

/-- The registers hold the arguments, where x86-64 has them. On i386, A is still in `eax`. -/
structure Loaded (env : Env (machine convention)) (old : State) (asked : Request) (offset : UInt32)
    (now : Processor) : Prop where
  /-- The context. -/
  context : now.registers .rdi = env.context
  /-- The offset. -/
  offset : (now.registers .rsi).toUInt32 = offset
  /-- The request. -/
  code : (now.registers .rdx).toUInt8 = asked.code
  /-- X. -/
  x : (now.registers .rcx).toUInt32 = old.x
  /-- A. -/
  a : (now.registers .rax).toUInt32 = old.a
  /-- Its copy. -/
  copy : asked = .ancillary → convention.word = .bits64 → (now.registers .r8).toUInt32 = old.a

/-- What `beforeCall` pushes, from the latest. -/
def pushedValues (env : Env (machine convention)) (loaded : Processor) : List UInt64 :=
  ((stackArguments convention).map loaded.registers).reverse ++
    (loaded.registers .rax :: loaded.registers .rcx :: loaded.registers .rdi :: borrowedValues env)

/-- In state `now` the call is next, with the arguments that were in the registers of `loaded`. -/
structure Ready (env : Env (machine convention)) (old : State) (loaded now : Processor) : Prop where
  /-- The stack. -/
  pushed : Pushed env old.cells (pushedValues env loaded) now
  /-- The caller's registers. -/
  untouched : Untouched convention.word env.entry now
  /-- The arguments in registers. -/
  arguments : convention.arguments.map (convention.word.wrap <| now.registers ·) =
    ([.rdi, .rsi, .rdx, .rcx, .r8].take convention.arguments.length).map
      (convention.word.wrap <| loaded.registers ·)

theorem registerArguments_spec (convention : Convention) : ∃ instructions,
    Assembles convention.word (registerArguments convention) instructions ∧
      instructions.length = (if convention = .regparm then 3 else 0) ∧ ∀ concrete : Processor,
      ∃ final, instructions.foldlM (execute convention.word) concrete = some final ∧
        convention.arguments.map (convention.word.wrap <| final.registers ·) =
          ([.rdi, .rsi, .rdx, .rcx, .r8].take convention.arguments.length).map
            (convention.word.wrap <| concrete.registers ·) := by
  cases convention
  case amd64 | cdecl => exact ⟨_, .nil, rfl, fun _ => ⟨_, rfl, rfl⟩⟩
  refine ⟨_, (encodes_mov .ecx .edx).plain.append ((encodes_mov .edx .esi).plain.append
    (Encodes.plain (decoded := .mov .dword .rax (.register .rdi)) { decodes _ := rfl })), rfl,
    fun _ => ⟨_, rfl, ?_⟩⟩
  simp [Convention.arguments, Convention.word, Surety.X86.State.set, Width.truncate,
    WordSize.wrap_bits32, -UInt64.toUInt64_toUInt32]

/-- The words of a call, with its return address, fill the stack in multiples of 16 bytes. -/
theorem room_for_call (has : env.world.packet = some packet) (loaded : Processor) :
    HasRoom env ((pushedValues env loaded).length + 1) ∧
      convention.word.bytes * ((pushedValues env loaded).length + 1) % 16 = 0 := by
  rw [HasRoom, env.stack_of_packet has]
  cases convention <;>
    simp [pushedValues, borrowedValues, stackArguments, borrowed, Convention.word, WordSize.bytes]

theorem beforeCall_does (has : env.world.packet = some packet) (t : old.t = some offset)
    (sized : ∀ size, asked = .bytes size → old.a.toNat % 8 = size.bytes)
    (represents : Represents (allocation convention) env old concrete) :
    (mover convention).Does (if convention = .amd64 then 5 else 11)
    (beforeCall convention (.of asked))
      concrete fun now =>
        ∃ loaded, Loaded env old asked offset loaded ∧ Ready env old loaded now := by
  have a : (concrete.registers .rax).toUInt32 = _ := represents.a
  obtain ⟨first, assembles, two, sets⟩ := request_spec convention.word asked
  obtain ⟨loaded, executes, code, rsi, rcx, rax, r8⟩ :=
    sets concrete (by rwa [Surety.X86.State.get32, a])
  obtain ⟨last, moves, three, moved⟩ := registerArguments_spec convention
  refine ((assembles.does executes).append (rest := 3 + (stackArguments convention).length +
    last.length) ?_).mono (fun _ =>
      id) (by cases convention <;> simp [three, stackArguments] <;> omega)
  rintro _ ⟨rfl, plainly⟩
  refine (((represents.pushed.plainly plainly).pushes _ (by cases convention <;> rfl)
    ((room_for_call has concrete).1.mono (by simp [pushedValues]; omega))).append
      (rest := last.length) fun next ⟨pushed, same⟩ => ?_).mono (fun _ => id) (by simp; omega)
  obtain ⟨final, executes, arguments⟩ := moved next
  refine (moves.does executes).mono ?_
  rintro _ ⟨rfl, still⟩
  refine ⟨_, ⟨(plainly.registers _ rfl).trans represents.context,
    rsi ▸ represents.get (register := .t) t, code, rcx ▸ represents.x, rax ▸ a,
    fun ancillary long => (r8 ancillary long).trans a⟩,
    by simpa [pushedValues] using pushed.plainly still,
    represents.calleeSaved.1.carry fun _ kept sp _ => ?_, arguments.trans ?_⟩
  · rw [still.registers _ kept, same _ sp, plainly.registers _ kept]
  · simp [same]

/-- Once the return address is pushed too, the callback finds its arguments. -/
theorem Ready.requests {loaded called : Processor} {link} (ready : Ready env old loaded now)
    (has : env.world.packet = some packet) (passed : Loaded env old asked offset loaded)
    (pushed : Pushed env old.cells (link :: pushedValues env loaded) called)
    (same : ∀ other ≠ .rsp, called.registers other = now.registers other) :
    Requests env old asked offset called := by
  have stacked (index) (inside : index < (link :: pushedValues env loaded).length) :
      called.stacked convention.word index = _ :=
        pushed.stacked.get (List.getElem?_eq_getElem inside)
  have arguments : ∀ index :
      Fin 5, (machine convention).argument called index = convention.word.wrap
      (loaded.registers [.rdi, .rsi, .rdx, .rcx,
        if convention = .amd64 then .r8 else .rax][index]) := by
    have := ready.arguments
    cases convention <;> simp [Convention.arguments] at this <;>
      simp [Fin.forall_fin_succ, Convention.arguments, same, this, stacked, pushedValues,
        stackArguments]
  have low (value : UInt64) : (convention.word.wrap value).toUInt8 = value.toUInt8 := by
    rw [← UInt64.toUInt8_toUInt32, WordSize.toUInt32_wrap, UInt64.toUInt8_toUInt32]
  refine ⟨⟨?_, ?_, ?_, Option.isSome_iff_exists.mpr ⟨_, pushed.stacked.1⟩, pushed.landed,
    pushed.stores.intact⟩, ?_, fun ancillary => ⟨?_, ?_⟩⟩ <;> try rw [arguments]
  · exact (congrArg convention.word.wrap passed.context).trans (wrap_context env)
  · exact (low _).trans passed.code
  · have := pushed.stacked.depth; have := env.frame_bounds; have := (room_for_call has loaded).2
    rw [← UInt64.toNat_inj, UInt64.toNat_mod, UInt64.toNat_mod]
    show (called.registers .rsp).toNat % 16 = _ % 16
    rw [List.length_cons] at *
    omega
  · exact WordSize.toUInt32_wrap.trans passed.offset
  · exact WordSize.toUInt32_wrap.trans passed.x
  · cases convention
    · exact passed.copy ancillary rfl
    all_goals exact WordSize.toUInt32_wrap.trans passed.a

theorem afterCall_does {loaded called returned : Processor} {link}
    (passed : Loaded env old asked offset loaded)
    (pushed : Pushed env old.cells (link :: pushedValues env loaded) called)
    (untouched : Untouched convention.word env.entry called)
    (answers : Answers (machine := machine convention)
      (asked.answer packet old.draws offset old.x old.a) called returned) :
    (mover convention).Does (if convention = .amd64 then 5 else 6) (afterCall convention) returned
      (Represents (allocation convention) env (old.answered packet asked offset)) := by
  obtain ⟨⟨-, sp, saved, landed⟩, answer, keeps⟩ := answers
  have arguments := pushed.stacked.2.2
  replace sp : returned.registers .rsp = _ := sp.trans arguments.fits
  have kept := arguments.drop
  rw [← sp, List.length_reverse, List.length_map] at kept
  rw [← sp] at arguments
  have above : (returned.registers .rsp + (machine convention).lent).toNat ≤
    (returned.registers .rsp +
      .ofNat (convention.word.bytes * (stackArguments convention).length)).toNat := by
    have := arguments.depth; have := env.frame.toNat_lt
    cases convention <;> simp [pushedValues, stackArguments, Convention.word, Convention.arguments,
      WordSize.bytes] at * <;> omega
  have stores := pushed.stores.keeps (keeps.mono (Nat.le_trans above (Nat.le.intro kept.depth)))
  refine ((adjust_does false (by cases convention <;> decide) rfl kept.fits).append
    (rest := 1 + (1 + (1 + 2))) ?_).mono (fun _ => id) (by cases convention <;> decide)
  intro s₀ ⟨sp, memory, still, same₀⟩
  refine Pushed.pop (cells := old.cells) ⟨by rw [sp, memory]; exact kept.keeps keeps above,
    by rw [memory]; exact stores, still.trans landed⟩ .rsi fun s₁ pushed same₁ => ?_
  refine pushed.pop .rcx fun s₂ pushed same₂ => pushed.pop .rdi fun s₃ pushed same₃ => ?_
  have mask : Encodes convention.word [0x83, 0xe6, 0x7f]
      (.binary .and .dword (.register .rsi) (.immediate 0x7f)) := { decodes _ := rfl }
  let top : Surety.X86.Register := if convention.word = .bits64 then .rax else .rdx
  have test : Encodes convention.word (testAnswer convention.word)
      (.binary .test (widthOf convention.word) (.register top) (.register top)) := by
    cases convention <;> exact ⟨fun _ => rfl, by decide⟩
  refine ((mask.plain.append (test.plain (by cases convention <;> rfl))).does rfl).mono ?_
    (Nat.le_refl _)
  rintro _ ⟨rfl, plainly⟩
  refine (pushed.plainly plainly).represents (new := old.answered ..) ⟨?_, ?_, ?_, ?_⟩ ?_ ?_
  · show _ = UInt64.toUInt32 _
    rw [← answer]
    cases convention <;>
      simp [Surety.X86.State.set, Surety.X86.State.get32, Convention.word, same₃, same₂, same₁,
        same₀]
  · show _ = old.x
    simpa [Surety.X86.State.set, same₃, same₂] using passed.x
  · rintro _ ⟨⟩
    simp [← and_ticket, Surety.X86.State.set, same₃, same₂, same₁, passed.a, Width.truncate,
      -UInt64.toUInt64_toUInt32]
  · intro _ _ known
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp known
    rw [← answer]
    have high (value : UInt32) : 0x80000000 ≤ value.toUInt64 ↔ 0x80000000 ≤ value :=
      UInt32.toUInt64_le (a := 0x80000000)
    cases convention <;>
      simp [flag, condition, Surety.X86.Condition.holds, Width.truncate, Width.signBit, top, high,
        Surety.X86.State.set, Surety.X86.State.get32, Convention.word,
        same₃, same₂, same₁, same₀, -UInt64.toUInt64_toUInt32]
  · simp [Surety.X86.State.set, same₃, passed.context, wrap_context]
  · refine Untouched.carry (concrete := returned) (fun register member unused =>
      (List.map_inj_left.mp saved _ member).trans (untouched _ member unused)) ?_
    intro register kept sp context
    rw [plainly.registers _ kept, same₃ _ sp, same₂ _ sp, same₁ _ sp, same₀ _ sp]
    grind [isScratch]

theorem length_call (convention errand behind) :
    (beforeCall convention errand).length ≤ 16 ∧ 22 ≤ (call convention errand behind).length ∧
      (call convention errand behind).length ≤ 32 := by
  simp only [call, List.length_append, List.length_cons, imm32, List.length_nil]
  cases convention <;> cases errand <;> decide

theorem call_performs {behind} (has : env.world.packet = some packet) (t : old.t = some offset)
    (sized : ∀ size, asked = .bytes size → old.a.toNat % 8 = size.bytes)
    (near : behind < maxDistance) :
    CallsBack (allocation convention) env (backend convention).callSteps
      (call convention (.of asked) behind) behind packet asked offset old concrete := by
  refine Mover.Keeps.callsBack (back := if convention = .amd64 then 5 else 6) keeps
    (beforeCall_does has t sized) (Nat.one_dvd _) ?_ (by cases convention <;> decide)
  intro _ now pc ⟨loaded, passed, ready⟩ here
  obtain ⟨called, executes, tidy, pushed, same⟩ :=
    ready.pushed.push (convention.word.wrap (pc + 5)) (room_for_call has loaded).1
  have moved {address} : Pushed env old.cells _ (called.at convention.word address) :=
    { pushed with landed := rfl }
  refine ⟨called, tidy, ((encodes_call _).step_at here.code).trans ?_,
    pushed.stacked.1.trans (congrArg some WordSize.wrap_wrap), fun _ =>
    ⟨ready.requests has passed moved same, fun _ =>
      afterCall_does passed moved (ready.untouched.carry fun _ _ sp _ => same _ sp)⟩⟩
  have := (length_call convention (.of asked) behind).1
  rw [extend32_neg (by omega) (by simp only [maxDistance] at near; omega)]
  refine Option.map_eq_some_iff.mpr ⟨_, executes _, ?_⟩
  simp only [Surety.X86.State.skip, WordSize.wrap_add, Surety.X86.State.at, UInt64.ofNat_add, imm32,
    List.length]
  congr 2
  grind

end Surety.Jit.X86
