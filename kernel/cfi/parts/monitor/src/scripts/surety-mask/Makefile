# SPDX-License-Identifier: GPL-2.0-only

always-y += surety.so

quiet_cmd_plugin = HOSTCXX $@
      cmd_plugin = $(HOSTCXX) -O2 -fPIC -shared $$($(LLVM_CONFIG) --cxxflags) \
		   $(filter %.cpp,$^) -o $@

$(obj)/surety.so: $(sort $(wildcard $(src)/src/*)) FORCE
	$(call if_changed,plugin)
