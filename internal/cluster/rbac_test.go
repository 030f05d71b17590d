package cluster_test

import (
	"crypto/rand"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ipctl/ipctl/internal/cluster"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/kubetest"
)

func (r *rig) as(user string) *rig {
	r.Helper()
	path, err := plane.KubeconfigFor(user)
	r.ok(err)
	return connect(r.TB, cluster.Options{Kubeconfig: path})
}

// grant binds one rule, in a namespace or everywhere, and waits until it holds.
func (r *rig) grant(user, namespace, verbs, qualified string, names ...string) {
	r.Helper()
	resource, group, _ := strings.Cut(qualified, ".")
	rule := rbacv1.PolicyRule{Verbs: strings.Fields(verbs), APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names}
	meta, rbac := metav1.ObjectMeta{Name: rand.Text()}, plane.Client.RbacV1()
	_, err := rbac.ClusterRoles().Create(r.ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}, metav1.CreateOptions{})
	r.ok(err)
	subjects, role := []rbacv1.Subject{{Kind: "User", Name: user}}, rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name}
	if namespace == "" {
		_, err = rbac.ClusterRoleBindings().Create(r.ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	} else {
		_, err = rbac.RoleBindings(namespace).Create(r.ctx, &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	}
	r.ok(err)
	r.eventually("the rule holds", func() bool {
		review, err := plane.Client.AuthorizationV1().SubjectAccessReviews().Create(r.ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: rule.Verbs[0], Group: group, Resource: resource, Name: append(names, "")[0],
			}},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed
	})
}

func TestLeastPrivilegeSuffices(t *testing.T) {
	admin, user := setup(t), rand.Text()
	admin.populate()
	admin.ok(plane.Client.CoreV1().ConfigMaps(cluster.Namespace).Delete(admin.ctx, cluster.LedgerName, metav1.DeleteOptions{}))
	admin.grant(user, "", "get list watch patch", "nodes")
	admin.grant(user, "", "list watch", "pods")
	admin.grant(user, "", "list watch", "services")
	admin.grant(user, "", "list watch", "servicecidrs.networking.k8s.io")
	admin.grant(user, "", "get list watch patch", "clustercidrs.networking.x-k8s.io")
	admin.grant(user, "", "list", "leases.coordination.k8s.io", "node-ipam-controller")
	admin.grant(user, "default", "list create", "events")
	admin.grant(user, "kube-node-lease", "list watch", "leases.coordination.k8s.io")
	admin.grant(user, "kube-system", "get list watch", "configmaps", cluster.ConfigName)
	admin.grant(user, "kube-system", "get list watch create update patch", "configmaps", cluster.LedgerName)
	admin.grant(user, "kube-system", "get list watch create update patch", "leases.coordination.k8s.io", cluster.WriteLease)

	r := admin.as(user)
	r.equal(r.Read(r.ctx, r.allNeeds()).Gaps, inventory.Gaps{})
	r.equal(r.watch(r.allNeeds()).Read().Gaps, inventory.Gaps{})
	_, _, err := r.Config(r.ctx)
	r.ok(err)
	r.update(park(1))
	r.lock().Release()
	r.lockState(1, false)
	r.ok(r.Mark(r.ctx, inventory.Mark{Node: "a", AddTaints: []string{"k"}}))
	r.ok(r.SetPodCIDRs(r.ctx, "idle", "", blocks("10.8.1.0/24")))
	r.ok(r.SetRangeFinalizer(r.ctx, inventory.Range{Name: "good"}, true))
	r.ok(r.Event(r.ctx, inventory.Node{Name: "a"}, false, "Attached", "done"))
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	admin, user := setup(t), rand.Text()
	admin.addNode(kubetest.Node{Name: "a", Cordoned: true})
	admin.addRange("blue", int64(8))
	admin.grant(user, "", "list", "nodes")
	admin.grant(user, "kube-system", "get list watch", "configmaps")
	r := admin.as(user)

	got := r.Read(r.ctx, cluster.Needs{Drains: true})
	r.equal(got.Gaps, inventory.Gaps{{
		Subject: inventory.SubjectPods, Reason: `user "` + user + `" may not list pods (403)`, Fix: "bind a ClusterRole that allows list on pods",
	}})
	r.equal([]int{len(got.Nodes), len(nodeNames(got.Nodes, drained))}, []int{1, 0})
	r.equal(r.Read(r.ctx, cluster.Needs{Ranges: true}).Gaps.Has(inventory.SubjectRanges), true)
	_, err := r.Lock(r.ctx, cluster.WriteLease, nil)
	r.oneLine(err, `may not get leases.coordination.k8s.io "ipctl-write" in namespace "kube-system"`)
	err = r.SetPodCIDRs(r.ctx, "a", "", blocks("10.8.0.0/24"))
	r.is(err, cluster.ErrRefused)
	r.oneLine(err, "may not patch nodes")
	r.oneLine(r.WatchNode(r.ctx, "a", func(inventory.Node) {}), "may not watch nodes")

	cache := r.Watch(r.ctx, cluster.Needs{}, nil)
	r.eventually("the first reads end", cache.Loaded)
	r.oneLine(cache.Err(), "may not watch nodes")
	r.equal(cache.Read().Gaps.Has(inventory.SubjectNodes), true)
	admin.grant(user, "", "watch", "nodes")
	r.eventually("the cache recovers", func() bool { return cache.Err() == nil })
}
