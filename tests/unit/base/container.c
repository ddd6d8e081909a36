#include "base/container.h"

#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "0f3c9a52-7d1e-4b6a-9c2f-5e8d7a1b3c4d"
#define SLICE "kubepods-burstable-pod0f3c9a52_7d1e_4b6a_9c2f_5e8d7a1b3c4d.slice"

static void paths_name_their_container_and_pod(void)
{
    static const char *const cases[][3] = {
        {"/docker/" ID, ID, ""},
        {"/system.slice/docker-" ID ".scope/init.scope", ID, ""},
        {"/machine.slice/libpod-" ID ".scope/container", ID, ""},
        {"/machine.slice/libpod-conmon-" ID ".scope", "", ""},
        {"/kubepods/besteffort/pod" POD "/" ID, ID, POD},
        {"/kubepods.slice/kubepods-burstable.slice/" SLICE "/cri-containerd-" ID ".scope", ID, POD},
        {"/kubepods.slice/" SLICE "/crio-conmon-" ID ".scope", "", POD},
        {"/system.slice/containerd.service/" SLICE ":cri-containerd:" ID, ID, POD},
        {"/kubepods/pod0123456789abcdef0123456789abcdef", "", "0123456789abcdef0123456789abcdef"},
        {"/lxc.payload.web/system.slice", "web", ""},
        {"/lxc/101/ns", "101", ""},
        {"/machine.slice/systemd-nspawn@my\\x2dbox.service/payload", "my-box", ""},
        {"/system.slice/podman.service", "", ""},
        {"/jobs/f" ID, "", ""},
        {"/", "", ""},
        {NULL, "", ""}};

    FOR_EACH (row, cases) {
        struct nmt_container container = nmt_container_of((*row)[0]);

        assert_string_equal(container.id, (*row)[1]);
        assert_string_equal(container.pod, (*row)[2]);
    }
    assert_string_equal(freed_later(nmt_container_label(cases[4][0])),
                        "container 0123456789ab of pod " POD);
    assert_string_equal(freed_later(nmt_container_label("/a.service")), "cgroup /a.service");
}

static void a_damaged_path_gives_only_what_it_has(void)
{
    static const char path[] = "/kubepods.slice/" SLICE "/cri-containerd-" ID ".scope";

    FOR_ROUNDS (2000) {
        g_autoptr(GByteArray) bytes = mutated_copy(path, sizeof(path) - 1);
        const char *text = (const char *)g_byte_array_append(bytes, (const guint8 *)"", 1)->data;

        assert_contains(text, nmt_container_of(text).id);
    }
}

int main(void)
{
    return RUN_TESTS(paths_name_their_container_and_pod, a_damaged_path_gives_only_what_it_has);
}
