//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/billet-go/billet/capi/api/v1alpha1"
)

// columns returns some columns of what kubectl get would show, a row to a string.
func (f *fixture) columns(t require.TestingT, resource string, names ...string) (rows []string) {
	clients, err := kubernetes.NewForConfig(f.env.Config)
	require.NoError(t, err)
	body, err := clients.RESTClient().Get().AbsPath("apis", v1alpha1.GroupVersion.String(), "namespaces", f.namespace, resource).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(f.ctx())
	require.NoError(t, err)
	var table metav1.Table
	require.NoError(t, json.Unmarshal(body, &table))
	for _, row := range table.Rows {
		var cells []string
		for i, column := range table.ColumnDefinitions {
			if column.Priority == 0 && slices.Contains(names, column.Name) {
				cells = append(cells, fmt.Sprint(row.Cells[i]))
			}
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}
