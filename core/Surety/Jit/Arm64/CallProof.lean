module

public import Surety.Jit.Arm64.RepresentsProof

/-! Calling the callback: save, pass the arguments, call, restore. -/

public section

namespace Surety.Arm64

open Native (Request)

variable {env : Jit.Env machine} {state : Jit.State} {s now : State} {packet : Bpf.Packet}
  {signs : Bool} {request : Request} {link : UInt64} {post : State → Prop}

/-- In state `now`, the 32 bytes below the frame hold `link`, and the X, context and A of `s`. -/
structure Saved (env : Jit.Env machine) (s : State) (link : UInt64) (now : State) : Prop where
  /-- The stack pointer is at those bytes. -/
  sp : now.registers 31 = env.frame - 32
  /-- The caller's registers are untouched. -/
  calleeSaved : machine.calleeSaved now = machine.calleeSaved s
  /-- So is memory from the frame up. -/
  keeps : s.memory.Keeps now.memory env.frame
  /-- The return address, perhaps signed. -/
  link : now.memory.load (env.frame - 32) 8 = some link
  /-- X. -/
  x : now.memory.load (env.frame - 32 + 8) 8 = some (s.registers regX)
  /-- The context. -/
  context : now.memory.load (env.frame - 32 + 16) 8 = some (s.registers regContext)
  /-- A. -/
  a : now.memory.load (env.frame - 32 + 24) 8 = some (s.registers regA)

/-- Where the four saved words lie. -/
theorem slots (given : env.world.packet = some packet) :
    (env.frame - 32).toNat + 32 = env.frame.toNat ∧
      (env.frame - 32 + 8).toNat + 24 = env.frame.toNat ∧
      (env.frame - 32 + 16).toNat + 16 = env.frame.toNat ∧
      (env.frame - 32 + 24).toNat + 8 = env.frame.toNat ∧ (env.frame - 32) % 16 = 0 := by
  have := env.frame_bounds; have := env.stack_of_packet given; have := frame_aligned env
  simp only [← UInt64.toNat_inj, UInt64.toNat_mod, UInt64.toNat_add, UInt64.toNat_sub,
    UInt64.reduceToNat] at this ⊢
  omega

theorem computes_save (given : env.world.packet = some packet) (intact : env.Intact s.memory)
    (frame : s.registers 31 = env.frame) : Computes save s fun now =>
      Saved env s (s.registers lr) now ∧ ∀ r, r ≠ 31 → now.registers r = s.registers r := by
  have := env.frame_bounds; have := env.stack_of_packet given
  have ⟨_, _, _, _, aligned⟩ := slots given
  have whole (word : UInt64) : UInt64.ofNat (word.toNat % 0x100 ^ 8) = word := by
    rw [Nat.mod_eq_of_lt word.toNat_lt, UInt64.ofNat_toNat]
  obtain ⟨m₁, store₁, changes₁, intact, link⟩ :=
    intact.store (env.frame - 32) (s.registers lr) 8 (by omega) (by omega)
  obtain ⟨m₂, store₂, changes₂, intact, x⟩ :=
    intact.store (env.frame - 32 + 8) (s.registers regX) 8 (by omega) (by omega)
  obtain ⟨m₃, store₃, changes₃, intact, context⟩ :=
    intact.store (env.frame - 32 + 16) (s.registers regContext) 8 (by omega) (by omega)
  obtain ⟨m₄, store₄, changes₄, -, a⟩ :=
    intact.store (env.frame - 32 + 24) (s.registers regA) 8 (by omega) (by omega)
  rw [whole] at link x context a
  simp only [Memory.storeIn_little] at store₁ store₂
  have keeps₂ : s.memory.Keeps m₂ env.frame :=
    (changes₁.keeps (by omega)).trans (changes₂.keeps (by omega)) (UInt64.le_refl _)
  have keeps₃ : m₂.Keeps m₃ env.frame := changes₃.keeps (by omega)
  have keeps₄ : m₃.Keeps m₄ env.frame := changes₄.keeps (by omega)
  let lowered := s.setOrSp 31 (env.frame - 32)
  refine ⟨by simp [Instruction.Encodable], rfl, { lowered with memory := m₂ }, ?_,
    ⟨rfl, .inr ⟨⟨_, keeps₂⟩, fun address (below : address.toNat < (env.frame - 32).toNat) => ?_⟩⟩,
    by simp [Instruction.Encodable], rfl, { lowered with memory := m₃ }, ?_,
    ⟨rfl, .inr ⟨⟨_, keeps₃⟩, fun address (below : address.toNat < (env.frame - 32).toNat) => ?_⟩⟩,
    by simp [Instruction.Encodable], rfl, { lowered with memory := m₄ }, ?_,
    ⟨rfl, .inr ⟨⟨_, keeps₄⟩, fun address (below : address.toNat < (env.frame - 32).toNat) => ?_⟩⟩,
    ⟨rfl, rfl, (keeps₂.trans keeps₃ (UInt64.le_refl _)).trans keeps₄ (UInt64.le_refl _),
      changes₄.load (changes₃.load (changes₂.load link (by omega) (by omega)) (by omega) (by omega))
        (by omega) (by omega),
      changes₄.load (changes₃.load x (by omega) (by omega)) (by omega) (by omega),
      changes₄.load context (by omega) (by omega), a⟩, fun r other => if_neg other⟩
  · have : env.frame + -.ofInt 32 = env.frame - 32 := (UInt64.sub_eq_add_neg _ 32).symm
    simp [execute, State.base, State.sp, frame, frame_aligned, State.transfer, State.get, this,
      store₁, store₂, lowered, State.setOrSp]
  · exact (changes₂.byte _ (by omega)).trans (changes₁.byte _ (by omega))
  · dsimp only
    rw [execute, State.base, if_neg fun h => h.2 aligned]
    exact congrArg (Option.map _) store₃
  · exact changes₃.byte _ (by omega)
  · dsimp only
    rw [execute, State.base, if_neg fun h => h.2 aligned]
    exact congrArg (Option.map _) store₄
  · exact changes₄.byte _ (by omega)

/-- Only registers that the callee may overwrite, and the stack below the saved words, change. -/
theorem Saved.carry {later : State} (saved : Saved env s link now)
    (given : env.world.packet = some packet) (sp : later.registers 31 = now.registers 31)
    (calleeSaved : machine.calleeSaved later = machine.calleeSaved now)
    (keeps : now.memory.Keeps later.memory (now.registers 31)) : Saved env s link later := by
  have := slots given; have := env.frame.toNat_lt
  rw [saved.sp] at sp keeps
  exact ⟨sp, calleeSaved.trans saved.calleeSaved,
    saved.keeps.trans keeps (UInt64.le_iff_toNat_le.2 (by omega)),
    keeps.load saved.link (by omega) (by omega), keeps.load saved.x (by omega) (by omega),
    keeps.load saved.context (by omega) (by omega), keeps.load saved.a (by omega) (by omega)⟩

/-- The return address as it goes on the stack. -/
def storedLink (signs : Bool) (s : State) : UInt64 :=
  if signs then s.key.sign (s.registers lr) s.sp else s.registers lr

/-- The arguments are those of a request about the T, X and A of state `s`. -/
structure Passed (s : State) (request : Request) (now : State) : Prop where
  /-- The context. -/
  context : now.registers 0 = s.registers regContext
  /-- The offset. -/
  offset : now.registers 1 = s.registers regT
  /-- X. -/
  x : now.registers 3 = s.registers regX
  /-- A, where it matters. -/
  a : request = .ancillary → (now.registers 4).toUInt32 = (s.registers regA).toUInt32
  /-- The request. -/
  code : (now.registers 2).toUInt8 = request.code

theorem execute_lowBits {d n count mask} (other : d ≠ 31) (is : bitmask 0 (count - 1) = some mask) :
    execute s (lowBits d n count) = some (s.set d (s.get32 n &&& mask).toUInt64) := by
  simp only [execute, is, Option.bind_eq_bind, Option.bind_some, LogicOp.apply, State.setResult,
    Width.truncate, State.set, other, ↓reduceIte, UInt64.toUInt32_and, UInt32.toUInt32_toUInt64,
    State.get32]

theorem computes_beforeCall (given : env.world.packet = some packet)
    (rep : Represents env state s)
    (sized : ∀ size, request = .bytes size → state.a.toNat % 8 = size.bytes) :
    Computes (beforeCall signs (.of request)) s fun now =>
      Saved env s (storedLink signs s) now ∧ Passed s request now := by
  suffices Computes (save ++ passArguments (.of request)) (s.set lr (storedLink signs s)) fun now =>
      Saved env s (storedLink signs s) now ∧ Passed s request now by
    cases signs
    · have same : s.set lr (s.registers lr) = s := by
        show s.setOrSp _ _ = _
        unfold State.setOrSp; congr; funext r; grind
      rwa [show s.set lr (storedLink false s) = s from same] at this
    · exact .set (i := .paciasp) rfl (by decide) this
  refine .append <| (computes_save given (by simpa using rep.memory.intact)
    (by simpa using rep.sp)).mono fun now ⟨saved, same⟩ => ?_
  have saved : Saved env s (storedLink signs s) now := { saved with }
  cases request with
  | ancillary =>
    refine Computes.set (d := 4) rfl (by decide) <| .set (d := 2) rfl (by decide)
      (.set (d := 0) rfl (by decide) ⟨saved.carry given rfl rfl (.refl ..), ?_⟩)
      (by simp [Instruction.Encodable])
    constructor <;>
      simp [State.get, Width.truncate, same, Request.code, -UInt64.toUInt64_toUInt32]
  | bytes size =>
    refine Computes.set (d := 2) (execute_lowBits (mask := 7) (by decide) (by decide)) (by decide)
      (.set (d := 0) rfl (by decide) ⟨saved.carry given rfl rfl (.refl ..), ?_⟩)
      ⟨by decide, by decide, by decide⟩
    have a : (s.registers 0).toUInt32 = state.a := rep.a
    constructor <;>
      simp [State.get, State.get32, Width.truncate, same, a, ← Jit.and_size (sized _ rfl)]

theorem computes_afterCall {offset} (given : env.world.packet = some packet)
    (rep : Represents env state s) (saved : Saved env s (storedLink signs s) now)
    (answer : now.registers 0 = request.answer packet state.draws offset state.x state.a)
    (landed : now.expectsLandingPad = false) :
    Computes (afterCall signs) now (Represents env (state.answered packet request offset)) := by
  have ⟨_, _, _, _, aligned⟩ := slots given
  let restored (link : UInt64) : State :=
    ((((now.set regT (state.a % 0x80).toUInt64).set regContext (s.registers regContext)).set lr
      link).set regX (s.registers regX)).setOrSp 31 env.frame
  have finish :
      Represents env (state.answered packet request offset) (restored (s.registers lr)) := {
    a := congrArg UInt64.toUInt32 answer
    x := rep.x
    t := by rintro _ ⟨⟩; rfl
    flags := fun condition outcome known => by
      obtain ⟨rfl, decided⟩ := Option.ite_none_right_eq_some.1 known
      rw [← decided, ← answer]; rfl
    context := rep.context
    link := rep.link
    sp := rfl
    calleeSaved := saved.calleeSaved.trans rep.calleeSaved
    landed
    memory := rep.memory.keeps saved.keeps }
  refine .set (d := regT) (value := s.registers regA) ?_ (by decide)
    (.set (d := regT) (execute_lowBits (mask := 0x7f) (by decide) (by decide)) (by decide) ?_
      ⟨by decide, by decide, by decide⟩) (by simp [Instruction.Encodable])
  · rw [execute, State.base, State.sp, saved.sp, if_neg fun h => h.2 aligned]
    exact congrArg (Option.map _) saved.a
  rw [show (now.set regT (s.registers regA)).get32 regT = state.a from rep.a, State.set_set,
    Jit.and_ticket]
  refine .set (d := regContext) (value := s.registers regContext) ?_ (by decide)
    ⟨by simp [Instruction.Encodable], rfl, restored (storedLink signs s), ?_, ⟨rfl, .inl rfl⟩, ?_⟩
    (by simp [Instruction.Encodable])
  · have sp : (now.set regT (state.a % 0x80).toUInt64).registers 31 = _ := saved.sp
    rw [execute, State.base, State.sp, sp, if_neg fun h => h.2 aligned]
    exact congrArg (Option.map _) saved.context
  · have : UInt64.ofInt 32 = 32 := rfl
    simp [execute, State.base, State.sp, State.transfer, saved.sp, aligned, saved.link, saved.x,
      restored, this]
  cases signs
  · exact finish
  have key : now.key = env.entry.key := congrArg Prod.snd (saved.calleeSaved.trans rep.calleeSaved)
  have key' : s.key = env.entry.key := congrArg Prod.snd rep.calleeSaved
  have link : s.registers lr = env.entry.registers 30 := rep.link
  have frame : s.sp = env.frame := rep.sp
  have strips := env.wellFormed env.frame
  refine Computes.set (i := .autiasp) (d := lr) (value := s.registers lr) ?_ (by decide) ?_
  · simp [execute, restored, State.get, State.setOrSp, State.sp, storedLink, key, key', link, frame,
      strips]
  · have : (restored (storedLink true s)).set lr (s.registers lr) = restored (s.registers lr) := by
      simp only [restored, State.set, State.setOrSp, lr, regX, regT, regContext, Fin.reduceEq,
        ↓reduceIte]
      congr; funext r; grind
    exact this ▸ finish

theorem computes_call {offset} (rep : Represents env state s)
    (given : env.world.packet = some packet) (has : state.t = some offset)
    (sized : ∀ size, request = .bytes size → state.a.toNat % 8 = size.bytes) :
    Computes (beforeCall signs (.of request)) s fun now => ∀ back address,
      Jit.Requests env state request offset ((now.set lr back).at address) ∧ ∀ returned,
        Native.Answers (machine := machine)
          (request.answer packet state.draws offset state.x state.a)
          ((now.set lr back).at address) returned →
        Computes (afterCall signs) returned
          (Represents env (state.answered packet request offset)) := by
  refine (computes_beforeCall given rep sized).mono fun now ⟨saved, passed⟩ back address => ?_
  have asks : Native.Asks env.entry ((now.set lr back).at address) request := {
    context := passed.context.trans rep.context
    request := passed.code
    aligned := by
      have : 16 ∣ env.entry.sp.toNat := env.stackAligned
      refine (congrArg (· % 16) saved.sp).trans ((slots given).2.2.2.2.trans ?_)
      simp only [← UInt64.toNat_inj, UInt64.toNat_mod, UInt64.reduceToNat]; omega
    returnAddress := rfl
    direct := rfl
    memory := (rep.memory.keeps saved.keeps).intact }
  have t : (now.registers 1).toUInt32 = offset :=
    passed.offset ▸ Represents.get rep (register := .t) has
  have x : (now.registers 3).toUInt32 = state.x := passed.x ▸ rep.x
  refine ⟨⟨asks, t, fun ancillary => ⟨x, (passed.a ancillary).trans rep.a⟩⟩,
    fun back ⟨returned, answer, keeps⟩ => ?_⟩
  have sp : back.registers 31 = now.registers 31 := returned.sp.trans (UInt64.add_zero _)
  rw [show machine.sp back + machine.lent = _ from (UInt64.add_zero _).trans sp] at keeps
  exact computes_afterCall given rep (saved.carry given sp returned.calleeSaved keeps) answer
    returned.landed

end Surety.Arm64
