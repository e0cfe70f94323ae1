module

public import Surety.Jit.Arm64.ConstantProof

/-! How an arm64 state stands for a filter's, and which changes keep it so. -/

@[expose] public section

namespace Surety.Arm64

/-- What the machine says of each condition. The callback's failure is read off its answer. -/
def flag (s : State) : Jit.Condition → Bool
  | .eq => s.flags.z
  | .gt => s.flags.c && !s.flags.z
  | .ge => s.flags.c
  | .set => !s.flags.z
  | .failed => Width.x.isNegative (s.registers regA)

/-- Where the back end keeps a filter's state. -/
abbrev allocation : Jit.Allocation machine where
  register s register := s.registers (allocate register)
  context s := s.registers regContext
  link s := s.registers lr
  flag s condition := flag s condition

/-- The machine state stands for the filter's. -/
abbrev Represents (env : Jit.Env machine) (state : Jit.State) (s : State) : Prop :=
  Jit.Represents allocation env state s

variable {env : Jit.Env machine} {state new : Jit.State} {s next : State} {value : UInt32}
  {register : Jit.Register} {r : Register}

theorem allocate_lt (register) : allocate register < 5 := by cases register <;> decide
@[simp] theorem allocate_ne_31 : allocate register ≠ 31 := by cases register <;> decide
@[simp] theorem allocate_ne_18 : allocate register ≠ 18 := by cases register <;> decide

theorem frame_aligned (env : Jit.Env machine) : env.frame % 16 = 0 := by
  have := env.frame_bounds
  have : 16 ∣ (machine.sp env.entry).toNat := env.stackAligned
  simp only [← UInt64.toNat_inj, UInt64.toNat_mod, UInt64.reduceToNat]
  omega

namespace Represents

theorem «at» (rep : Represents env state s) (pc : UInt64) : Represents env state (s.at pc) :=
  { rep with landed := rfl }

theorem get (rep : Represents env state s) (has : state.get register = some value) :
    s.get32 (allocate register) = value := by
  simpa [State.get32, State.get] using Jit.Represents.get rep has

theorem getA (rep : Represents env state s) : s.get32 regA = state.a := rep.a

theorem clobber (rep : Represents env state s) : Represents env state.clobber s :=
  { rep with t := nofun, flags := nofun }

/-- Only `x0` to `x4` and the flags have changed. -/
theorem update (rep : Represents env state s) (cells : new.cells = state.cells)
    (kept : ∀ r, 5 ≤ r → next.registers r = s.registers r)
    (same : next.memory = s.memory ∧ next.key = s.key ∧ next.expectsLandingPad = false)
    (a : (next.registers regA).toUInt32 = new.a) (x : (next.registers regX).toUInt32 = new.x)
    (t : ∀ value, new.t = some value → next.registers regT = value.toUInt64)
    (flags : ∀ condition outcome, new.flags condition = some outcome →
      flag next condition = outcome) : Represents env new next where
  a := a
  x := x
  t := t
  flags _ _ known := congrArg some (flags _ _ known)
  context := (kept 5 (by decide)).trans rep.context
  link := (kept 30 (by decide)).trans rep.link
  sp := (kept 31 (by decide)).trans rep.sp
  calleeSaved := Eq.trans (by simp [kept, same]) rep.calleeSaved
  landed := same.2.2
  memory := by simpa only [cells, same] using rep.memory

theorem set (rep : Represents env state s) (register : Jit.Register) (value : UInt32) :
    Represents env (state.set value register) (s.set32 (allocate register) value) := by
  have := allocate_lt register
  have ⟨a, x, t, _, _, _, _, _, landed, _⟩ := rep
  refine update rep ?_ (fun r _ => by simp [State.set32]; grind) ?_ ?_ ?_ ?_ ?_ <;>
    cases register <;> simp_all [Jit.State.set, State.set32, allocate]

/-- The two spare registers hold nothing. -/
theorem spare (rep : Represents env state s) (value : UInt64)
    (free : r = spare ∨ r = spare' := by decide) : Represents env state (s.set r value) := by
  have ⟨a, x, t, flags, _, _, _, _, landed, _⟩ := rep
  have same : flag (s.set r value) = flag s := by
    funext condition; rcases free with rfl | rfl <;> simp [flag]
  refine update rep rfl (fun r _ => by simp; grind) (by simpa using landed) ?_ ?_ ?_
    (by simpa [same] using flags) <;> rcases free with rfl | rfl <;> simpa

theorem setFlags {flags known} (rep : Represents env state s)
    (agree : ∀ condition outcome, known condition = some outcome →
      flag { s with flags } condition = outcome) :
    Represents env { state with flags := known } { s with flags } :=
  update rep rfl (fun _ _ => rfl) ⟨rfl, rfl, rep.landed⟩ rep.a rep.x rep.t agree

theorem decide {flags condition outcome} (rep : Represents env state s)
    (agree : flag { s with flags } condition = outcome) :
    Represents env (state.decide condition outcome) { s with flags } :=
  setFlags rep (by simp_all)

end Represents

end Surety.Arm64
