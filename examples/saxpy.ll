; y[i] = a * x[i] + y[i], for each i below n. Workgroups have 64 work-items.
define amdgpu_kernel void @saxpy(ptr addrspace(1) noalias %y, ptr addrspace(1) noalias readonly %x, float %a, i32 %n) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl nuw i32 %group, 6
  %i = add nuw i32 %first, %item
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %body, label %done

body:
  %index = zext i32 %i to i64
  %x.address = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.address = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %x.value = load float, ptr addrspace(1) %x.address, align 4
  %y.value = load float, ptr addrspace(1) %y.address, align 4
  %result = call float @llvm.fma.f32(float %a, float %x.value, float %y.value)
  store float %result, ptr addrspace(1) %y.address, align 4
  br label %done

done:
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare float @llvm.fma.f32(float, float, float)

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="64,64" }
