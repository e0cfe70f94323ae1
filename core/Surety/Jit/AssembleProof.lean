module

public import Surety.Jit.LayoutProof
public import Surety.Jit.LinkProof

/-! Given the contract, an assembled function returns what its blocks do. -/

@[expose] public section

namespace Surety.Jit

open Native

/-- The parts of a function, as `assemble` makes them. -/
structure Assembly where
  /-- The architecture. -/
  target : Target
  /-- The options. -/
  options : Options
  /-- The filter. -/
  filter : Filter
  /-- The emitters' lengths are in order. -/
  sizes : Sizes target.machine target.backend

namespace Assembly

variable (it : Assembly)

/-- The code. -/
def code : Code := (assemble it.target it.options it.filter).code

/-- The length of the jumps to symbols. -/
def jumps : Nat := it.target.machine.jumpSize * it.code.links.length

/-- The exit's code. -/
def exit : List UInt8 :=
  exitCode it.target.backend it.options.returnThunk it.options.trapAfterReturn it.filter.cells

/-- The code before the blocks. -/
def entry : List UInt8 := entryCode it.target it.options.landingPad it.filter.cells

/-- The plan. -/
def plan : Plan := it.target.plan it.options.returnThunk it.exit it.jumps

/-- The layout with only the jumps to symbols. -/
def empty : Layout := { size := it.jumps, entry := it.jumps }

/-- The layout with the blocks. -/
def body : Layout := (layOut it.plan (it.empty.push it.exit) it.filter.blocks).layout

/-- The whole layout. -/
def whole : Layout := (it.body.land it.plan).push it.entry

theorem exit_fits : it.target.machine.codeAlignment ∣ it.exit.length ∧ it.exit.length ≤ 64 := by
  have ⟨first, _⟩ := it.sizes.epilogue (frameSize it.filter.cells)
  have ⟨second, _⟩ := it.sizes.ret it.options.trapAfterReturn
  simp only [exit, exitCode, List.length_append]
  split
  · exact ⟨first, by simp; omega⟩
  · exact ⟨Nat.dvd_add first second, by omega⟩

theorem entry_fits : it.target.machine.codeAlignment ∣ it.entry.length ∧ it.entry.length ≤ 64 := by
  have ⟨first, _⟩ := it.sizes.landingPad
  have ⟨second, _⟩ := it.sizes.prologue (frameSize it.filter.cells)
  simp only [entry, entryCode, List.length_append]
  split
  · exact ⟨Nat.dvd_add first second, by omega⟩
  · exact ⟨by simpa using second, by simp; omega⟩

theorem jump_fits : it.target.machine.codeAlignment ∣ it.target.machine.jumpSize ∧
    0 < it.target.machine.jumpSize ∧ it.target.machine.jumpSize ≤ 32 := by
  have ⟨⟨aligned, _⟩, length, _⟩ := it.sizes.link 0
  exact ⟨length ▸ aligned, by omega, by omega⟩

/-- The setting of the layout. -/
def setting : Setting it.target.machine where
  plan := it.plan
  secrets := it.filter.secret
  seed := it.options.blinding.getD 0
  sizes := it.sizes
  secretSize := rfl
  inlineExit bytes copy := by
    obtain ⟨⟨-, _⟩, rfl⟩ : (_ ∧ it.exit.length ≤ 16) ∧ it.exit = bytes := by
      simpa [plan, Target.plan] using copy
    exact ⟨it.exit_fits.1, by omega⟩

theorem grows_exit : Grows it.setting 64 it.empty (it.empty.push it.exit) :=
  .push _ _ it.exit_fits

theorem grows_entry : Grows it.setting 64 (it.body.land it.plan) it.whole :=
  .push _ _ it.entry_fits

theorem head_eq : it.code.head.data.toList = it.setting.hot it.whole := toList_fill ..

theorem tail_eq : it.code.tail.data.toList = it.whole.coldBytes := rfl

variable {it} {limit : Nat} (light : ∀ block ∈ it.filter.blocks, block.weight ≤ limit)
include light

theorem grows_body :
    Grows it.setting (64 * limit * it.filter.blocks.length) (it.empty.push it.exit) it.body :=
  .blocks it.setting _ _ light

/-- The layout's counters are the lengths of its parts. -/
theorem measures : it.whole.size = it.code.head.size + it.jumps ∧
    it.whole.coldSize = it.code.tail.size ∧ it.target.machine.codeAlignment ∣ it.code.head.size ∧
    it.code.size it.target.machine ≤ 64 * limit * it.filter.blocks.length + 224 := by
  obtain ⟨⟨front, hot, size, aligned⟩, ⟨back, cold, coldSize, -⟩, cost, -⟩ :
      Grows it.setting (64 * limit * it.filter.blocks.length + 160) it.empty it.whole :=
    (it.grows_exit.trans (grows_body light) (Nat.le_refl _)).trans (.land ..) (Nat.le_refl _)
      |>.trans it.grows_entry
  have head : it.code.head.size = front.length := by
    rw [← ByteArray.size_data, ← Array.length_toList, head_eq, hot]; simp [Setting.hot, empty]
  have tail : it.code.tail.size = back.length := by
    rw [← ByteArray.size_data, ← Array.length_toList, tail_eq, cold]; simp [Layout.coldBytes, empty]
  have few : it.code.links.length ≤ 2 := by
    show (links _ _).length ≤ 2
    cases it.options.returnThunk <;> cases it.filter.onPackets <;> decide
  have : it.jumps ≤ 32 * 2 := Nat.mul_le_mul it.jump_fits.2.2 few
  rw [Code.size, ← jumps]
  simp only [empty] at size coldSize cost
  exact ⟨by omega, by omega, head ▸ aligned, by omega⟩

end Assembly

/-- The context and the callback give a filter this world. -/
structure Supplies {machine} (host : Host machine) (entry : machine.State) (world : World) :
    Prop where
  /-- The context holds the fields. -/
  field : ∀ offset value, world.field offset = some value →
    (machine.memory entry).HasData (machine.argument entry 0 + offset.toUInt64)
      (machine.bytes value.toNat 4)
  /-- The packet is passed. -/
  packet : ∃ data, ∀ packet, world.packet = some packet →
    host.PassesPacket entry world.program packet data world.linear

namespace Assembly

variable {it : Assembly} {site : Site it.target.machine} {limit : Nat}

/-- The site is where this function is loaded and called. -/
structure At (it : Assembly) (site : Site it.target.machine) : Prop where
  /-- It has the function's setting. -/
  setting : site.toSetting = it.setting
  /-- The function is called. -/
  calls : site.env.host.Calls it.code site.env.entry
  /-- It starts at the next instruction. -/
  start : site.address (-(it.code.head.size + it.jumps : Nat)) = it.target.machine.pc site.env.entry
  /-- The frame is the function's. -/
  cells : site.env.world.cells = it.filter.cells
  /-- There is a packet if the function expects one. -/
  packet : site.env.world.packet.isSome = it.filter.onPackets
  /-- It ends as the options say. -/
  finished : site.finished = Finished site.env it.options.returnThunk

theorem At.image (here : it.At site) :
    let memory := it.target.machine.memory site.env.entry
    memory.HasCode (site.address (-(it.code.head.size + it.jumps : Nat)))
      (it.setting.hot it.whole) ∧
      memory.HasCode (site.address (-it.jumps)) ((it.code.displacements it.target.machine
        (it.target.machine.pc site.env.entry) site.env.host.address).flatMap
          it.target.machine.jump) ∧
      memory.HasCode (site.address 0) it.whole.coldBytes := by
  have length (displacements : List UInt64) :
      (displacements.flatMap it.target.machine.jump).length =
        it.target.machine.jumpSize * displacements.length := by
    induction displacements <;> grind [(it.sizes.link _).2.1]
  have loaded := here.calls.loaded
  simp only [Code.image, Memory.hasCode_append, List.length_append, length, Array.length_toList,
    ByteArray.size_data] at loaded
  obtain ⟨⟨head, middle⟩, tail⟩ := loaded
  rw [Code.displacements, List.length_mapIdx, ← jumps, ← here.start, ← Site.address_add] at tail
  refine ⟨here.start ▸ it.head_eq ▸ head, ?_, ?_⟩
  · rwa [show (-it.jumps : Int) = -(it.code.head.size + it.jumps : Nat) + it.code.head.size
      by omega, Site.address_add, here.start]
  · rwa [Int.add_left_neg, tail_eq] at tail

theorem At.linked (here : it.At site) {index : Nat} {symbol offset}
    (found : it.code.links[index]? = some symbol)
    (eq : offset = -(it.jumps : Int) + (it.target.machine.jumpSize * index : Nat)) :
    site.Linked offset symbol := by
  have displaced : (it.code.displacements it.target.machine (it.target.machine.pc site.env.entry)
      site.env.host.address)[index]? =
        some (site.env.host.address symbol - site.address offset) := by
    rw [Code.displacements, List.getElem?_mapIdx, found, ← here.start, Option.map_some,
      ← Site.address_add]
    congr 3
    omega
  have aligned (count : Nat) := Int.natCast_dvd_natCast.mpr
    (Nat.dvd_trans it.jump_fits.1 (Nat.dvd_mul_right _ count))
  refine ⟨_, ⟨?_, eq ▸ Int.dvd_add (Int.dvd_neg.mpr (aligned _)) (aligned _)⟩,
    List.all_eq_true.mp here.calls.inReach _ (List.mem_of_getElem? displaced), by grind⟩
  have := Memory.has_flatMap (fun _ => (it.sizes.link _).2.1) here.image.2.1 displaced
  rwa [← Site.address_add, ← eq] at this

theorem At.planned (here : it.At site) (placed : site.Placed (-(it.jumps + it.exit.length : Nat))
    it.exit) : site.Planned := by
  have plan : site.plan = it.plan := congrArg (·.plan) here.setting
  have exit : site.plan.exit = it.jumps + it.exit.length := congrArg (·.exit) plan
  have code : it.exit = exitCode site.plan.backend it.options.returnThunk
      it.options.trapAfterReturn site.env.world.cells := by rw [plan, here.cells]; rfl
  have finished := here.finished
  have links : it.code.links = links it.options.returnThunk it.filter.onPackets := rfl
  have jumps : it.jumps = it.target.machine.jumpSize * it.code.links.length := rfl
  have ⟨aligned, _, _⟩ := it.jump_fits
  refine ⟨exit ▸ Nat.dvd_add (Nat.dvd_trans aligned (Nat.dvd_mul_right ..)) it.exit_fits.1,
    fun state => ?_, fun bytes offset state copy placed => ?_, fun packet has => ?_⟩
  · cases thunk : it.options.returnThunk <;> rw [thunk] at finished code links
    · exact (Site.exit_returns finished code placed state).mono
    · have : 0 < it.jumps := Nat.mul_pos ‹_› (by simp [links, Jit.links])
      exact (Site.exit_jumps finished code placed
        (here.linked (index := 0) (by simp [links, Jit.links]) (by omega)) state).mono
  · obtain ⟨⟨thunk, -⟩, rfl⟩ : (it.options.returnThunk = false ∧ _) ∧ it.exit = bytes := by
      simpa [plan, Assembly.plan, Target.plan] using copy
    rw [thunk] at finished code
    exact Site.exit_returns finished code placed state
  · have callback : site.plan.callback = it.target.machine.jumpSize := congrArg (·.callback) plan
    rw [← here.packet, has] at links
    rw [links] at jumps
    refine ⟨Site.Linked.serves ?_ has, callback ▸ aligned, ?_⟩
    · refine here.linked (index := it.options.returnThunk.toNat) ?_ ?_ <;>
        cases thunk : it.options.returnThunk <;> simp [links, thunk, Jit.links] at jumps ⊢ <;> omega
    · cases thunk : it.options.returnThunk <;> simp [thunk, Jit.links] at jumps <;> omega

theorem At.reaches (here : it.At site) (light : ∀ block ∈ it.filter.blocks, block.weight ≤ limit)
    (short : 64 * limit * it.filter.blocks.length + 224 < maxDistance) {value}
    (runs : ∀ a x, runBlocks site.env.world it.filter.secret it.filter.blocks 0 { a, x } =
      some value) :
    site.env.Ends 0 (it.code.size it.target.machine) site.env.entry (site.finished value) := by
  obtain ⟨size, coldSize, -, bounded⟩ := measures light
  have total : it.code.size it.target.machine = it.whole.size + it.whole.coldSize := by
    rw [Code.size, ← jumps]; omega
  have plan : site.plan = it.plan := congrArg (·.plan) here.setting
  have secrets : site.secrets = it.filter.secret := congrArg (·.secrets) here.setting
  have loaded : site.Loaded it.whole := by
    refine ⟨here.setting ▸ size ▸ here.image.1, ?_, by omega⟩
    rw [← tail_eq, Array.length_toList, ByteArray.size_data, coldSize, Int.sub_self, tail_eq]
    exact here.image.2.2
  have loadedLanding := loaded.shrink (here.setting ▸ it.grows_entry)
  have loadedBody : site.Loaded it.body := loadedLanding.shrink (plan ▸ Grows.land _ _)
  have loadedExit := loadedBody.shrink (here.setting ▸ grows_body light)
  have aligned : it.target.machine.codeAlignment ∣ it.jumps + it.exit.length :=
    Nat.dvd_add (Nat.dvd_trans it.jump_fits.1 (Nat.dvd_mul_right ..)) it.exit_fits.1
  have sound : site.Sound (it.empty.push it.exit) :=
    ⟨aligned, Nat.dvd_zero _, plan ▸ Nat.le_refl _, ⟨aligned, Nat.le_refl _⟩, nofun, nofun,
      nofun, Nat.le_refl _, ⟨Nat.dvd_zero _, Nat.le_refl _⟩,
      fun _ _ _ _ _ _ _ _ _ _ (full : 16 ≤ _) => by omega, nofun⟩
  have planned := here.planned (loadedExit.front sound (site.hot_push ..))
  obtain ⟨sound, -, leads⟩ := Site.layOut_sound planned sound it.filter.blocks
    (by rw [plan]) loadedBody
  obtain ⟨sound, lands⟩ := Site.land_sound sound loadedLanding (by rw [plan]; rfl)
  have := sound.toll
  have start := here.start
  rw [← size] at start
  have next : Next site.env.entry it.entry :=
    have hot := (site.hot_push _ it.entry).subst (motive := Memory.HasCode _ _) loaded.hot
    ⟨start ▸ (Memory.hasCode_append.mp hot).1, here.calls.codeAligned,
      site.env.addressable.memory, site.env.addressable.pc⟩
  refine (site.contract.prologue site.env it.options.landingPad it.entry
    (by rw [plan, here.cells]; rfl) here.calls.padded next).ends
    (fun next ⟨⟨a, x, represents⟩, moved⟩ =>
      lands _ _ (leads _ _ (secrets ▸ runs a x)) next represents ?_) ?_
  · rw [Site.At, moved, ← start, ← Site.address_add]
    congr 2
    simp only [whole, Layout.push]
    omega
  · simp only [total, whole, Layout.push]
    omega

end Assembly

variable {target : Target} {options : Options} {filter : Filter} {limit : Nat}

/-- The code is at most linear in the number of blocks. -/
theorem assemble_size (sizes : Sizes target.machine target.backend)
    (light : ∀ block ∈ filter.blocks, block.weight ≤ limit) :
    (assemble target options filter).code.size target.machine ≤
      64 * limit * filter.blocks.length + 224 :=
  (Assembly.measures (it := ⟨target, options, filter, sizes⟩) light).2.2.2

/-- The jumps to symbols are aligned. -/
theorem assemble_aligned (sizes : Sizes target.machine target.backend)
    (light : ∀ block ∈ filter.blocks, block.weight ≤ limit) :
    target.machine.codeAlignment ∣ (assemble target options filter).code.head.size :=
  (Assembly.measures (it := ⟨target, options, filter, sizes⟩) light).2.2.1

/-- The code returns what the blocks do. -/
theorem assemble_correct {allocation host entry value} {world : World}
    (contract : Contract target.machine target.backend allocation)
    (light : ∀ block ∈ filter.blocks, block.weight ≤ limit)
    (short : 64 * limit * filter.blocks.length + 224 < maxDistance) (few : filter.cells ≤ 16)
    (cells : world.cells = filter.cells) (packet : world.packet.isSome = filter.onPackets)
    (pairs : world.pairs → target.backend.pairs)
    (calls : Host.Calls host (assemble target options filter).code entry)
    (supplies : Supplies (machine := target.machine) host entry world)
    (runs : ∀ a x, runBlocks world filter.secret filter.blocks 0 { a, x } = some value) :
    host.Gets (assemble target options filter).code entry value := by
  let it : Assembly := ⟨target, options, filter, contract.sizes⟩
  obtain ⟨data, passes⟩ := supplies.packet
  let env : Env target.machine :=
    { calls with
      host, entry, world, data, stack := it.code.stack, cells_le := cells ▸ few
      stack_eq := by rw [cells, packet]; rfl
      stack_le := calls.stackFits, field := supplies.field, packet := passes }
  have wraps : target.machine.codeAlignment ∣ 2 ^ 64 :=
    Nat.dvd_trans contract.sizes.alignment (by decide)
  let site : Site target.machine :=
    { it.setting with
      allocation, contract, env, pairs, finished := Finished env options.returnThunk
      origin := target.machine.pc entry + .ofNat (it.code.head.size + it.jumps)
      aligned := by
        rw [UInt64.toNat_add, Nat.dvd_mod_iff wraps]
        refine Nat.dvd_add calls.codeAligned ?_
        rw [UInt64.toNat_ofNat', Nat.dvd_mod_iff wraps]
        exact Nat.dvd_add (Assembly.measures (it := it) light).2.2.1
          (Nat.dvd_trans it.jump_fits.1 (Nat.dvd_mul_right ..)) }
  have here : it.At site := by
    refine ⟨rfl, calls, ?_, cells, packet, rfl⟩
    rw [← Int.zero_sub, Site.address_sub]
    show _ + _ + 0 - _ = _
    rw [UInt64.add_zero, UInt64.add_sub_cancel]
  obtain ⟨steps, final, bounded, ran, result, intact, ends⟩ := here.reaches light short runs [] rfl
  refine ⟨steps, final, bounded, ran, result, intact, ?_⟩
  have thunk : Symbol.returnThunk ∈ (assemble target options filter).code.links ↔
      options.returnThunk := by
    show _ ∈ links _ _ ↔ _
    cases options.returnThunk <;> cases filter.onPackets <;> decide
  simpa only [thunk] using ends

end Surety.Jit
